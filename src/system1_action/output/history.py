"""The audits over time, as a table and as a chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import svg
from markupsafe import Markup

from system1_action.analysis.drift.history import LIMIT, PastAudit
from system1_action.core.escape import Outside
from system1_action.core.records import day_of
from system1_action.output import charts
from system1_action.output.sections import Table


@dataclass(frozen=True)
class AuditHistory:
    title: str
    chart: Markup
    table: Table


def history_table(audits: Sequence[PastAudit]) -> Table:
    """The audits as a table, newest first."""
    rows = [
        [
            Outside(audit.at[:10]),
            "new baseline" if audit.accepted else audit.verdict,
            f"{audit.changed_decision_count:,} of {audit.compared_cases:,}",
            f"{audit.new_unsafe_allow_count:,}",
            "unknown" if audit.shift is None else f"{audit.shift:+z.2f}",
            _cusum_cell(audit),
        ]
        for audit in reversed(audits)
    ]
    columns = ["Audit", "Verdict", "Changed decisions", "New unsafe allows", "Shift in logits"]
    return Table([*columns, f"Slow-drift sum (limit {LIMIT:g})"], rows, figures=range(2, 6))


def history_of(audits: Sequence[PastAudit]) -> AuditHistory | None:
    """The chart and table of past audits: their shifts, or else their changed decisions."""
    if len(audits) < 2:
        return None
    values: list[float | None] = [audit.shift for audit in audits]
    title, step, lowest = "Mean move from the baseline, in logits", 0.1, -2
    if all(value is None for value in values):
        values = [audit.changed_decision_count for audit in audits]
        title, step, lowest = "Changed decisions", 1, 0
    # Four steps of a round size hold every value.
    step *= max(1, ceil(max(abs(value or 0) for value in values) / step / (lowest + 4)))

    def across(index: int) -> float:
        return (index + 0.5) / len(audits)

    def up(value: float) -> float:
        return (value / step - lowest) / 4

    parts: list[svg.Element] = [charts.line("guide", (0, up(0)), (1, up(0)))]
    for index, (audit, value) in enumerate(zip(audits, values, strict=True)):
        if value is not None:
            is_alarm = audit.verdict != "stable" or audit.signals
            tip = f"{day_of(audit.at)}: {audit.verdict}, {value:z.2g}"
            if audit.signals:
                tip += ", slow drift"
            kinds = ["dot", "alarm"] if is_alarm else ["dot"]
            parts.append(
                charts.dot(kinds, (across(index), up(value)), tip, radius=4 if is_alarm else 3)
            )
    dated = {
        0,
        len(audits) - 1,
        *([len(audits) // 2] if len(audits) % 2 or len(audits) > 8 else []),
    }
    chart = charts.chart(
        title,
        "date of the audit",
        parts,
        x_ticks={across(index): day_of(audits[index].at) for index in sorted(dated)},
        y_ticks={tick / 4: f"{(tick + lowest) * step:zg}" for tick in range(5)},
    )
    return AuditHistory(title, chart, history_table(audits))


def _cusum_cell(audit: PastAudit) -> str:
    if audit.cusum is None:
        return ""
    return f"{audit.cusum:+z.1f} (signal)" if audit.signals else f"{audit.cusum:+z.1f}"
