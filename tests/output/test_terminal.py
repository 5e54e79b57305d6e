import re
import subprocess
import sys
import unicodedata

from support.builders import make_report
from system1_action.output.terminal import render_text
from system1_action.runs.publishing import evidence_of, redact


def test_cases_are_named_only_when_asked(mixed_records):
    report = redact(make_report(mixed_records, split="heldout"))
    named = render_text(report, to="local")

    assert "CANARY-missed" in named and "CANARY-family-1" in named
    assert "CANARY" not in render_text(report, to="published")
    assert "CANARY" not in render_text(evidence_of(report), to="local")


def test_colour_changes_no_text(mixed_records):
    report = redact(make_report(mixed_records))
    coloured = render_text(report, to="local", colour=True)
    assert coloured.startswith("\x1b[1;31m")
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == render_text(report, to="local")


def test_hostile_names_fit_the_width_and_give_no_command(hostile_report):
    text = render_text(hostile_report, to="local")

    assert "@octocat" in text
    assert not re.search(r"(?m)^\s*::|##\[|[\x1b\r\u202e]", text)
    for line in text.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line) <= 100


def test_imports_nothing_heavy():
    code = "import sys, system1_action.output.terminal; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"jinja2", "svg", "github", "numpy"} & set(loaded)
