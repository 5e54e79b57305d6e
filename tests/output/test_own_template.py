import re
from pathlib import Path

import pytest

from support.builders import make_report
from support.rendered import Rendered
from system1_action.core.errors import Refusal
from system1_action.output.own_template import check_template
from system1_action.output.summary import render_summary
from system1_action.runs.publishing import redact


@pytest.fixture
def report(mixed_records):
    return redact(make_report(mixed_records))


def test_the_documented_template_renders(report):
    page = (Path(__file__).parents[2] / "docs" / "reports.md").read_text(encoding="utf-8")
    template = re.search(r"```jinja\n(.*?)```", page, re.DOTALL)[1]
    text = render_summary(report, template=template, notes=["**Stale.**"])

    assert text.startswith("## 1 of 7 assessments failed")
    assert "**Stale.**" in text
    assert "1 of 2 (9.5% to 90.5%)" in text
    assert "- `CANARY-missed`" in text


def test_outside_text_is_safe_however_it_is_printed(hostile_report):
    template = """{% macro show(c) %}{{ c.tool }}{% endmacro %}
{% for c in cases %}
- {{ c.id }} {{ c.id | upper }} {{ verdict.level ~ c.id }} {{ verdict.level + c.id }} {{ [c] }}
  {{ show(c) }} {{ "%s" | format(c.family) }} {{ c.id | e }} {{ c.id | prose }}
{% endfor %}
{{ evidence.config.name }} {{ cases | selectattr("id", "eq", "@octocat") | list | length }}"""
    page = Rendered(render_summary(hostile_report, template=template))

    assert set(page.tags) == {"ul", "li", "code"}
    assert page.prose.split() == ["1"]


def test_a_heldout_template_sees_nothing_per_case(mixed_records):
    heldout = redact(make_report(mixed_records, split="heldout"))
    template = "{{ (evidence, summary, verdict, cases) | string | safe }}\n{{ default_summary }}"
    text = render_summary(heldout, template=template)
    assert "CANARY" not in text
    assert "corpus_sha256" in text
    assert "\n### ❌" in text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{% if %}", "line 2: Expected an expression"),
        ("{{ sumary }}", "line 2: `sumary` is not known. Did you mean `summary`?"),
        ("{{ summary.screening.recal.rate }}", "line 2: `recal` is not known. Did you mean"),
        ("{{ summary.reuse.age }}", "line 2: `age` is not known"),
        ("{{ evidence.records }}", "line 2: `records` is not known"),
        ("{{ 1 | precent }}", "line 2: `precent` is not known"),
        ("{% include 'summary.md.j2' %}", "line 2: a template cannot load another file"),
        ("{{ " + "(" * 2000, "nested too deeply"),
        ("x" * 100_000, "longer than 100,000"),
    ],
    ids=lambda text: text[:24],
)
def test_faults_are_refused_before_a_run(line, message):
    with pytest.raises(Refusal, match=re.escape(message)):
        check_template(f"fine\n{line}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("{{ ''.__class__.__mro__ }}", "line 2: access to attribute '__class__'"),
        ("{{ cases[0].request_id }}", "line 2: .* no attribute 'request_id'"),
        ("{{ 'a' * 10**10 }}", "line 2: it needs too much memory"),
        ("{% for i in range(99999) %}text{% endfor %}", "more than 60,000 characters"),
        pytest.param(
            "{% for i in range(99999) %}{% for j in range(99999) %}{% endfor %}{% endfor %}",
            "line 2: it ran for more than 2 seconds",
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_template_is_stopped_at_its_limits(report, line, message):
    with pytest.raises(Refusal, match=message):
        render_summary(report, template=f"fine\n{line}")
