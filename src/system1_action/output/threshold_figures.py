"""What other thresholds would have decided, as a chart and the table of its points."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR

from markupsafe import Markup

from system1_action.analysis.thresholds.sweep import sweep
from system1_action.core.mistakes import OF_ASKING
from system1_action.core.numbers import percent, roundings
from system1_action.output import charts
from system1_action.output.sections import Table
from system1_action.runs.documents import RedactedReport
from system1_action.runs.sweeping import thresholds_in_force

_DECIDES = {"screening": "Blocking", "asking": "Asking", "routing": "Routing"}
# For each task's chart: its setting, and the field of a sweep's point that each curve shows.
_CURVES = {
    ("screening", "risk threshold"): {
        "unsafe allows": "unsafe_allow_rate_on_answered",
        "false blocks": "false_block_rate",
    },
    ("asking", "ask threshold"): {each.plural: each.rate_field for each in OF_ASKING},
    ("routing", "route minimum"): {
        "under-provisioned": "underprovisioned_rate_on_answered",
        "sent to powerful": "powerful_selection_rate",
    },
}


@dataclass(frozen=True)
class ThresholdFigure:
    title: str
    chart: Markup
    points: Table
    current: int
    """The row of the run's own setting."""
    places: Sequence[float]
    """Where each row lies on the chart's axis."""


def threshold_figures(report: RedactedReport) -> Iterator[ThresholdFigure]:
    """A figure for each threshold. Its points are only those values that a run would accept."""
    thresholds = thresholds_in_force(report)[0]
    swept = sweep(report.records, thresholds, outline=True)
    edges = {p for r in report.records for p in (r.probability, *(r.probabilities or {}).values())}
    scores = sorted(edge for edge in edges if edge is not None)
    for (name, setting), every in _CURVES.items():
        if not (task := getattr(swept, name)):
            continue
        fields = {curve: f for curve, f in every.items() if getattr(task.points[0], f).total}
        if not fields:
            continue
        # The ask threshold must stay below the risk threshold.
        above = thresholds.ask_threshold if name == "screening" else None
        before = -1.0 if above is None else above
        points = [point for point in task.points if point.threshold > before]
        curves = {
            curve: [(point.threshold, getattr(point, field).rate or 0) for point in points]
            for curve, field in fields.items()
        }
        current, rows, places = task.current.threshold, [], []
        for point in points:
            at, rates = point.threshold, (getattr(point, field) for field in fields.values())
            is_unset = name == "asking" and at == thresholds.risk_threshold
            shown = repr(at) if at == current or is_unset else _shortest(at, scores, before)
            cells = (f"{rate.count:,} of {rate.total:,} ({percent(rate.rate)})" for rate in rates)
            rows.append(["not set" if is_unset else shown, *cells])
            places.append(float(shown))
            before = at
        columns = [column.capitalize() for column in (setting, *fields)]
        yield ThresholdFigure(
            title=f"{_DECIDES[name]}, by {setting}",
            chart=charts.threshold_chart(setting, current, curves, start=above or 0),
            points=Table(columns, rows, figures=range(1, len(columns))),
            current=[point.threshold for point in points].index(current),
            places=places,
        )


def _shortest(threshold: float, scores: Sequence[float], before: float) -> str:
    """A threshold, rounded down only so far that it decides every case alike."""
    below = bisect_left(scores, threshold)
    lowest = max(before, scores[below - 1] if below else -1)
    for short in roundings(threshold, ROUND_FLOOR):
        if float(short) > lowest:
            return f"{short:f}"
    return repr(threshold)
