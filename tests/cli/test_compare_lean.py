from pathlib import Path

from system1_action.cli.compare import _read_lean
from system1_action.runs.comparing import compare_reports
from system1_action.runs.publishing import redact
from system1_action.runs.storage import read_report
from system1_action.runs.tabulating import tabulate

REPORT = Path(__file__).parents[1] / "formats/report-1.json"


def test_what_compare_leaves_out_of_a_report_changes_no_result():
    whole, lean = redact(read_report(REPORT)), _read_lean(REPORT).report
    assert whole.records != lean.records
    assert compare_reports(lean, lean) == compare_reports(whole, whole)
    assert tabulate([("a", lean), ("b", lean)]) == tabulate([("a", whole), ("b", whole)])
