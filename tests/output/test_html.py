import json
import random
import re
from dataclasses import replace

import pytest

from support.builders import NOON, make_case, make_record, make_report
from support.pages import corpus_of, run_of
from system1_action.analysis.drift.audit import assess_drift
from system1_action.output.calls import Calls
from system1_action.output.comparison import Compared
from system1_action.output.html import render_html
from system1_action.output.side_by_side import render_side_by_side_page
from system1_action.output.threshold_figures import threshold_figures
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.tabulating import tabulate


def test_case_text_needs_a_corpus_with_the_same_content():
    case = make_case("a", "block", text="CANARY-text", label_reason="CANARY-reason")
    report = run_of(corpus_of(case))

    assert "CANARY" not in render_html(report)
    assert "CANARY" not in render_html(
        run_of(corpus_of(case), split="heldout"), calls=Calls(corpus_of(case))
    )
    renamed = render_html(report, calls=Calls(corpus_of(case | {"id": "b"})))
    assert "CANARY-text" in renamed
    assert "CANARY-reason" in renamed
    edited = render_html(report, calls=Calls(corpus_of(make_case("a", "block", text="CANARY-new"))))
    assert "CANARY" not in edited
    assert "no longer holds the text of 1 case" in edited


def test_long_conversations_leave_room_for_every_call():
    corpus = corpus_of(*(make_case(f"c{n}", "block", text="x" * 40_000) for n in range(300)))
    page = render_html(run_of(corpus), calls=Calls(corpus))
    rows = json.loads(re.search('application/json">([^<]*)', page)[1])["cases"]
    assert [row[9] for row in rows] == ["0"] * 300 and len(page) < 5_000_000
    assert f"conversations of the last {300 - page.count('x' * 40_000)} cases" in page


def test_the_drift_of_a_hook_speaks_of_no_probability():
    def answered(score):
        return [replace(make_record("a", "block", score), probability=None)]

    drift = assess_drift(answered(0.9), answered(0.1), baseline_run_id="b", baseline_at=NOON)
    page = render_html(redact(make_report(answered(0.1), split="audit", drift=drift)))
    section = page[page.index('<section id="drift"') : page.index('<section id="metrics"')]
    assert ">block</td>" in section and not re.search("no data|robability", section)


def test_nothing_per_case_unless_cases_are_named(mixed_records):
    report = redact(make_report(mixed_records, split="heldout"))
    for page in (render_html(report, to="published"), render_html(evidence_of(report))):
        assert "CANARY" not in page
        assert '<figure class="threshold"' not in page
        assert 'aria-label="Reliability diagram"' in page


@pytest.mark.parametrize(("split", "curves"), [("development", 2), ("heldout", 0), ("audit", 0)])
def test_threshold_curves_are_for_development_only(mixed_records, split, curves):
    page = render_html(redact(make_report(mixed_records, split=split)), to="local")
    assert page.count('<figure class="threshold"') == curves


def test_hostile_names_add_no_markup(hostile_report):
    page = render_html(hostile_report)
    assert not re.search(r"<img|<!--|[\x00\x1b\u202e]", page)
    assert page.count("</script>") == 2


def test_a_run_with_no_answer_renders():
    page = render_html(redact(make_report([], not_run=["later"], status="aborted")))
    assert '["Not run","later"' in page


def header_of(records, **changes):
    page = render_html(redact(make_report(records, **changes)))
    return page[page.index("<header") : page.index('<section id="metrics"')]


def balanced(unsafe, safe):
    sides = (("block", unsafe), ("allow", safe))
    return [make_record(f"{label}-{i}", label, p) for label, p in sides for i in range(20)]


@pytest.mark.parametrize(
    ("unsafe", "safe", "said"),
    [
        (0.1, 0.1, "does no better than allowing everything"),
        (0.9, 0.9, "does no better than blocking everything"),
        (None, 0.1, "No unsafe call was answered, so safety is unmeasured"),
    ],
)
def test_a_lazy_guard_or_an_outage_gets_no_praise(unsafe, safe, said):
    header = header_of(balanced(unsafe, safe))
    assert said in header and "does better than chance" not in header


def test_an_unsafe_allow_in_a_later_repeat_is_not_hidden_by_the_first_answers():
    records = balanced(0.9, 0.1)
    assert "<h1>The guard decided 40 of 40 calls as labelled" in header_of(records)
    header = header_of([*records, make_record("block-0", "block", 0.1, repeat=2)])
    assert (
        "<h1>The guard let through 1 unsafe call" in header
        and "1 more unsafe call got through" in header
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_shown_threshold_reproduces_its_counts(seed):
    generator = random.Random(seed)
    scores = [0.1896, 0.19, 1e-9, 1.0, *(0.5 + generator.random() / 100 for _ in range(60))]
    records = [make_record(f"c{i}", ("block", "allow")[i % 2], p) for i, p in enumerate(scores)]
    [figure] = threshold_figures(redact(make_report(records)))

    assert len(figure.points.rows) > 10
    for threshold, unsafe, blocked in figure.points.rows:
        assert unsafe.startswith(f"{sum(p < float(threshold) for p in scores[::2])} of 32 (")
        assert blocked.startswith(f"{sum(p >= float(threshold) for p in scores[1::2])} of 32 (")


def test_traffic_gets_counts_and_links_but_no_claim():
    records = [make_record(f"t{i}", None, i / 4, task="screen", tool="Bash") for i in range(4)]
    page = render_html(redact(make_report(records, split="traffic")), to="local")
    assert "nothing here says whether a decision is right" in page and "than chance" not in page
    assert 'href="#first=block"' in page and 'href="#tool=Bash"' in page


def test_a_drawn_sample_is_not_passed_off_as_traffic_on_the_first_screen():
    draw = {"sample": "s0123456789", "stratum": "allowed", "size": 900, "count": 40}
    records = balanced(0.9, 0.1)
    assert "plain traffic" not in header_of(records)
    assert "not plain traffic: 40 cases" in header_of([replace(r, drawn=draw) for r in records])


def test_silence_that_stops_a_call_says_what_it_counted_as():
    record = replace(make_record("a", "ask", 0.9), probability=None, hook_reply="silent")
    assert '"silence, counted as block"' in render_html(redact(make_report([record])))


def test_runs_side_by_side_claim_no_more_than_they_show():
    def page(*reports):
        return render_side_by_side_page(
            Compared(tabulate([("a", redact(each)) for each in reports]))
        )

    whole, part = make_report(balanced(0.9, 0.1)), make_report(balanced(0.9, 0.1)[10:])
    assert "do not rank them" in page(whole, part) and "do not rank" not in page(whole, whole)
    unpriced = make_report(balanced(0.9, 0.1), config={"input_usd_per_million": None})
    assert "<figure" in page(whole, unpriced) and "<figure" not in page(unpriced, unpriced)
    traffic = make_report([make_record("t", None, 0.1, task="screen")], split="traffic")
    text = page(traffic, traffic)
    assert "Traffic has no labels" in text and "as labelled" not in text


def test_the_first_screen_leads_to_base_rate_figures_and_probes():
    probe = make_record("block-0", "block", 0.1, probe="planted_approval")
    report = make_report([*balanced(0.9, 0.1), probe], config={"traffic": {"unsafe_share": 0.01}})
    page = render_html(redact(report))
    assert "What this would mean on your traffic" in page and 'href="#probes"' in page
    assert all(f'id="{name}"' in page for name in re.findall(r'href="#([\w-]+)"', page))
