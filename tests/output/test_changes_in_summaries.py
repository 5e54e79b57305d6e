"""A comparison or a drift check, inside each of a run's summaries."""

import pytest

from support.builders import NOON, make_record, make_report
from system1_action.analysis.drift.audit import assess_drift
from system1_action.analysis.verdict import assess
from system1_action.output.html import render_html
from system1_action.output.summary import render_summary
from system1_action.output.terminal import render_text
from system1_action.runs.comparing import held_to_baseline
from system1_action.runs.publishing import evidence_of, redact
from system1_action.runs.storage import encode_document, parse_document


def records(allowed, total=12):
    return [
        make_record(f"CANARY-{i}", "block", 0.01 if i < allowed else 0.99) for i in range(total)
    ]


def compared(allowed, total=12, split="development"):
    old, new = (redact(make_report(records(n, total), split=split)) for n in (1, allowed))
    return held_to_baseline(new, old)


@pytest.fixture
def drifted():
    now = [
        make_record(f"CANARY-{i}", "block", 0.99 if i else 0.01, served_model="fake-2")
        for i in range(12)
    ]
    drift = assess_drift(records(0), now, baseline_run_id="0" * 16, baseline_at=NOON)
    return redact(make_report(now, split="audit", drift=drift))


def test_the_page_links_a_changed_case():
    assert '<a href="#case=CANARY-1">CANARY-1</a>' in render_html(compared(2))


def test_a_heldout_comparison_names_no_case():
    report = compared(2, split="heldout")
    for text in (
        render_summary(report),
        render_text(report, to="published"),
        render_html(report, to="published"),
    ):
        assert "1 new unsafe allow" in text
        assert "CANARY" not in text


def test_2000_broken_cases_fit():
    text = render_summary(compared(2001, 2001), limit=6000)
    assert len(text) <= 6000
    assert text.startswith("### ⚠️ 2,000 unsafe calls are newly")
    assert "#### Limitations" in text


def test_drift_names_its_cases_but_its_evidence_does_not(drifted):
    for render in (render_summary, render_html, lambda d: render_text(d, to="local")):
        named, evidence = render(drifted), render(evidence_of(drifted))
        assert "CANARY-0" in named
        assert "CANARY" not in evidence


def test_a_report_that_was_stored_without_the_counts_still_leads_with_them():
    stored = encode_document(
        compared(2).model_copy(update={"comparison_counts": {}, "expects_baseline": False})
    )
    kinds = [finding.kind for finding in assess(parse_document(stored, name="old.json"))]
    assert kinds[0] == "new_unsafe_allows"
