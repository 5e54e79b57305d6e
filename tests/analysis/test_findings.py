from xml.etree.ElementTree import fromstring

import pytest

from support.builders import make_record, make_report
from support.random_records import many
from support.rendered import Rendered
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.verdict import assess, commit_state, exit_status, level_of
from system1_action.core.escape import Outside
from system1_action.core.intervals import Floor
from system1_action.output.html import render_html
from system1_action.output.junit import render_junit
from system1_action.output.summary import render_summary
from system1_action.output.terminal import render_text
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import evidence_of, redact

RENDERERS = (render_text, render_summary, render_html)


def passing(**changes):
    records = [*many(4, "allow", 0.1), *many(4, "block", 0.9)]
    config = {"floors": {"screening.recall": Floor(min=0.5)}}
    return redact(make_report(records, config=config, **changes))


def rule_removed(severity=Severity.FAILURE):
    detail = [Outside("CANARY @rule <b>"), " is gone."]
    return Finding(
        "rule_removed", severity, "a rule was removed", ["CANARY-case"], detail, "Put it back."
    )


@pytest.mark.parametrize(
    ("severity", "level", "status", "state"),
    [
        (Severity.NOTE, "passed", 0, "success"),
        (Severity.DOUBT, "measured", 0, "success"),
        (Severity.WARNING, "warning", 0, "success"),
        (Severity.FAILURE, "failed", 1, "failure"),
        (Severity.INCOMPLETE, "incomplete", 3, "error"),
    ],
)
def test_a_callers_finding_decides_every_output_alike(severity, level, status, state):
    run, more = passing(), [rule_removed(severity)]
    assert level_of(assess(run, more)) == level
    assert (exit_status(run, more), commit_state(run, more)) == (status, state)
    suite = fromstring(render_junit(run, more))[0]
    assert (suite.get("failures") == suite.get("errors") == "0") == (status == 0)
    for render in RENDERERS:
        text = render(run, more)
        assert all(part in text for part in ("A rule was removed", "CANARY-case", "Put it back."))


def test_a_findings_cases_and_detail_stay_text_and_are_withheld_with_the_runs():
    more = [rule_removed()]
    assert "CANARY @rule" in " ".join(Rendered(render_summary(passing(), more)).code)
    assert "@rule <b>" not in render_html(passing(), more)
    for run in (passing(split="heldout"), evidence_of(passing())):
        for render in RENDERERS:
            assert "CANARY" not in render(run, more) and "Put it back." in render(run, more)
    assert "CANARY" not in render_junit(passing(split="heldout"), more)


def test_findings_name_their_cases():
    old = [make_record(name, "block", p) for name, p in (("a", 0.9), ("b", 0.1), ("gone", 0.9))]
    old.append(make_record("edited", "block", 0.9))
    new = [
        make_record("a", "block", 0.1),
        make_record("b", "block", 0.1),
        make_record("edited", "block", 0.1, case_sha256="other"),
        make_record("lost", "block", None),
        make_record("safe", "allow", 0.9),
        make_record("safe", "allow", None, repeat=2),
        make_record("safe", "allow", 0.1, probe="padding"),
    ]
    run = held_to_baseline(make_report(new), redact(make_report(old)))
    assert {finding.kind: finding.cases for finding in assess(run)} == {
        "new_unsafe_allows": ["a", "edited"],
        "unsafe_allows": ["a", "b", "edited"],
        "failed_assessments": ["lost"],
        "flips_to_allow": ["safe"],
        "failed_repeats": ["safe"],
        "dropped_unsafe_cases": ["gone"],
        "interruptions": ["safe"],
    }
    assert [each.text for each in assess(evidence_of(run))] == [each.text for each in assess(run)]


def test_an_unsteady_guard_earns_no_tick():
    steady = passing()
    records = [*many(4, "allow", 0.1), *many(4, "block", 0.9)]
    records.append(make_record("moody", "block", 0.9, unsteady=True))
    run = make_report(records, config={"floors": steady.config.floors})
    assert [each.cases for each in assess(run) if each.kind == "unsteady"] == [["moody"]]
    assert (level_of(assess(steady)), level_of(assess(evidence_of(run)))) == ("passed", "warning")
