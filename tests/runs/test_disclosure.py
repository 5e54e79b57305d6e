import pytest

from support.builders import make_record, make_report
from system1_action.output.comparison import Compared
from system1_action.output.html import render_html
from system1_action.output.junit import render_junit
from system1_action.output.side_by_side import render_side_by_side
from system1_action.output.summary import render_summary
from system1_action.output.terminal import render_text
from system1_action.runs import disclosure
from system1_action.runs.comparing import compare_reports
from system1_action.runs.disclosure import disclose, discloses_cases
from system1_action.runs.publishing import redact
from system1_action.runs.tabulating import tabulate

AUDIENCES = ("local", "published", "ledger")


def run(split, probability=0.1):
    return redact(make_report([make_record("CANARY", "block", probability)], split=split))


@pytest.mark.parametrize(
    ("split", "detail", "seen_by"),
    [
        ("development", "cases", ["local", "published", "ledger"]),
        ("audit", "aggregate", ["local", "ledger"]),
        ("heldout", "cases", ["local", "ledger"]),
        ("unheard-of", "cases", []),
    ],
)
def test_who_sees_cases(split, detail, seen_by):
    assert [to for to in AUDIENCES if discloses_cases(split, to, detail)] == seen_by


def test_no_format_names_a_case_of_a_split_without_an_entry(monkeypatch):
    audit = run("audit")
    for render in (render_text, render_summary, render_html, render_junit):
        assert "CANARY" in render(audit)
        with monkeypatch.context() as patch:
            patch.delitem(disclosure._SEEN_BY, "audit")
            assert "CANARY" not in render(audit)


@pytest.mark.parametrize("to", ["local", "published"])
def test_a_comparison_with_heldout_keeps_its_counts_and_loses_its_ids(to):
    new = run("development")
    comparison = compare_reports(run("heldout", 0.9), new)
    shown = disclose(new.model_copy(update={"comparison": comparison}), to)

    assert shown.document.comparison is None
    assert len(shown.comparison.new_unsafe_allows) == len(shown.comparison.broken) == 1
    reports = [run("heldout", 0.9), new]
    compared = Compared(tabulate([("a", each) for each in reports]), reports, comparison, to=to)
    assert "CANARY" not in shown.comparison.model_dump_json() + render_side_by_side(compared)
