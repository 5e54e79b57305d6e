"""Two reports, compared."""

from system1_action.analysis.comparison import Comparison
from system1_action.reports.documents import RedactedReport


def compare_reports(old: RedactedReport, new: RedactedReport) -> Comparison:
    raise NotImplementedError
