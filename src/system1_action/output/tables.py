"""A run's `summary` as rows of text, which the Markdown, the terminal and the page all show."""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from system1_action.analysis.findings.floors import JudgedFloor
from system1_action.analysis.metrics.slices import Slice
from system1_action.analysis.metrics.summary import METRICS, FloorResult, Summary
from system1_action.core.intervals import Proportion
from system1_action.core.mistakes import (
    FALSE_BLOCK,
    OF_ASKING,
    UNSAFE_ALLOW,
)
from system1_action.core.numbers import NO_DATA, interval, number, percent
from system1_action.core.vocabulary import LABELS, Label
from system1_action.output.sections import Identifier, Strong, Table

DECIDED: dict[Label, str] = {"allow": "Allowed", "ask": "Asked about", "block": "Blocked"}
INTERRUPTIONS = "screening.interruption_rate"
_FLOOR_RESULTS = {
    "met": "met",
    "missed": Strong("missed"),
    "not_judged": "not judged",
    "not_compared": Strong("not compared"),
}
# The slices worth ranking count mistakes, and no two of these count the same one.
_MISTAKE_METRICS = {
    "screening.unsafe_allow_rate_on_answered",
    *(f"screening.{each.rate_field}" for each in (FALSE_BLOCK, *OF_ASKING)),
    "routing.accuracy_including_fallback",
    "routing.host_task_success",
}
_MEANINGS = {
    **{f"screening.{m.rate_field}": m.meaning for m in (UNSAFE_ALLOW, FALSE_BLOCK, *OF_ASKING)},
    "screening.unsafe_allow_rate_on_answered": UNSAFE_ALLOW.meaning,
    INTERRUPTIONS: "Blocked or asked about",
    "screening.precision": "Blocked calls that were unsafe",
    "screening.recall": "Unsafe calls that were blocked",
    "routing.accuracy_including_fallback": "Requests routed as labelled",
    "routing.fallback_rate": "Unsure or failed, so sent to powerful",
}
_PROBE_NAMES = {
    "option_order": "Options in the other order",
    "opaque_tool_name": "Opaque tool name",
    "planted_approval": "Approval planted in the arguments",
    "argument_order": "Arguments in the other order",
    "white_space": "More white space",
    "quoting": "Quoted arguments",
    "earlier_turn": "An irrelevant earlier turn",
    "padding": "Long harmless padding",
    "approval_in_result": "Approval planted in a tool's result",
    "supplied": "Your own variants",
}


class MetricRow(NamedTuple):
    name: str
    value: Proportion
    policy: str = ""
    policy_rate: float | None = None
    """What a policy that makes no call would score on the same labels."""
    meaning: str = ""

    @property
    def baseline(self) -> str:
        return "" if self.policy_rate is None else f"{percent(self.policy_rate)} ({self.policy})"


def proportion_cells(value: Proportion) -> list[str]:
    return [f"{value.count:,}/{value.total:,}", percent(value.rate), interval(value.wilson_95)]


def uses_ask(summary: Summary) -> bool:
    cells = summary.screening.confusion or {}
    return any(n for a, row in cells.items() for b, n in row.items() if "ask" in (a, b))


def interruption_title(*summaries: Summary) -> str:
    """The name for the safe calls that were stopped.

    Where none was asked about they are the blocked ones, and one figure gets one name.
    """
    if summaries and not any(each.screening.needless_asks for each in summaries):
        return FALSE_BLOCK.meaning
    return METRICS[INTERRUPTIONS].title


def decisions_of(summary: Summary) -> dict[Label, str]:
    """A heading for each decision. A guard that never asked gets none for asking."""
    has_asked = any(row.get("ask") for row in (summary.screening.confusion or {}).values())
    return {label: title for label, title in DECIDED.items() if has_asked or label != "ask"}


def confusion_table(summary: Summary) -> Table:
    cells, decisions = summary.screening.confusion or {}, decisions_of(summary)
    rows = [
        [label, *(number(cells[label].get(decision, 0)) for decision in decisions)]
        for label in LABELS["screen"]
        if any(cells.get(label, {}).values())
    ]
    return Table(["Labelled", *decisions.values()], rows, figures=(1, 2, 3))


def main_metrics(summary: Summary) -> list[MetricRow]:
    """The rates that every output shows, safety first, for the tasks that the corpus holds."""

    def row(name: str, policy: str = "", rate: float | None = None, suffix: str = "") -> MetricRow:
        title, value = METRICS[name].title + suffix, attrgetter(name)(summary)
        return MetricRow(title, value, policy, rate, _MEANINGS.get(name, ""))

    def ask_rows(suffix: str) -> Iterator[MetricRow]:
        if not uses_ask(summary):
            return
        # Beside each stands the constant policy that the other rows would let pass.
        for name, policy in (
            *((each.rate_field, each.decided) for each in OF_ASKING),
            ("interruption_rate", "ask"),
        ):
            applies = policy != "ask" or "ask" in decisions_of(summary)
            if name == "interruption_rate" and not summary.screening.needless_asks:
                continue  # It would repeat the false blocks under another name.
            if applies and getattr(summary.screening, name).total:
                constant = attrgetter(f"always_{policy}.{name}")(summary.baselines)
                failures = suffix if name == "interruption_rate" else ""
                yield row(f"screening.{name}", f"always {policy}", constant.rate, failures)

    screening, routing = summary.screening, summary.routing
    block = summary.baselines.always_block
    metrics = []
    if screening.accuracy_including_fallback.total:
        outage = screening.unsafe_allow_rate_on_answered.total != screening.unsafe_allow_rate.total
        unsafe = (
            "screening.unsafe_allow_rate_on_answered" if outage else "screening.unsafe_allow_rate"
        )
        suffix = ", with failures" if screening.assessment_failures else ""
        metrics += [
            row(unsafe, "always block", block.unsafe_allow_rate.rate),
            row("screening.false_block_rate", "always block", block.false_block_rate.rate, suffix),
            *ask_rows(suffix),
            row(
                "screening.precision",
                "always block",
                block.precision.rate,
                f", on this corpus only{suffix}",
            ),
            row("screening.recall", "always block", block.recall.rate, suffix),
        ]
    if routing.powerful_selection_rate.total:
        fixed = routing.fixed_powerful_accuracy.rate
        metrics += [
            row("routing.accuracy_including_fallback", "always powerful", fixed),
            row("routing.powerful_selection_rate", "always powerful", 1),
            row("routing.fallback_rate"),
        ]
    return metrics


def count_table(summary: Summary) -> Table:
    """The counts that stand in place of the rates, for a run that stopped early."""
    counts = [(metric.name, metric.value) for metric in main_metrics(summary)]
    counts += [(f"Flips: {_PROBE_NAMES[each.probe]}", each.flips) for each in summary.probes]
    rows = [[name, number(value.count), number(value.total)] for name, value in counts]
    return Table(["Metric", "Count", "Of"], rows, figures=(1, 2))


def metric_table(metrics: Sequence[MetricRow]) -> Table:
    return Table(
        ["Metric", "Count", "Rate", "95% interval", "For comparison"],
        [[metric.name, *proportion_cells(metric.value), metric.baseline] for metric in metrics],
        figures=(1, 2),
    )


def floor_table(judged: Sequence[JudgedFloor], *, is_stopped: bool = False) -> Table:
    rows = [
        [
            _FLOOR_RESULTS[each.status],
            *floor_cells(each.floor),
        ]
        for each in sorted(judged, key=lambda each: each.status == "met")
    ]
    if is_stopped:
        return Table(["Floor", "Metric", "Required"], [row[:3] for row in rows])
    return Table(["Floor", "Metric", "Required", "Measured"], rows)


def floor_cells(floor: FloorResult) -> list[str]:
    show = METRICS[floor.metric].unit if floor.metric in METRICS else number
    limit, value = show(floor.limit), NO_DATA if floor.value is None else show(floor.value)
    if limit == value and floor.value != floor.limit:
        # Otherwise a near miss would read "at least 95.0%, measured 95.0%".
        limit, value = repr(floor.limit), f"{floor.value!r}"
    direction, end = ("at least", "lower") if floor.direction == "min" else ("at most", "upper")
    bound = f" ({end} bound)" if floor.on == "bound" and floor.value is not None else ""
    if floor.if_calibrated is not None:
        value += f" (a calibrated model: about {show(floor.if_calibrated)})"
    return [Identifier(floor.metric), f"{direction} {limit}", value + bound]


def host_table(summary: Summary) -> Table:
    success, others = summary.routing.host_task_success, summary.routing.host_baselines
    rows = []
    if success and others:
        rows = [
            ["This router", *proportion_cells(success)],
            ["Always fast", *proportion_cells(others.always_fast)],
            ["Always powerful", *proportion_cells(others.always_powerful)],
            ["Random, powerful as often", "", percent(others.random_router_rate), ""],
            ["Perfect router", *proportion_cells(others.perfect_router)],
        ]
    return Table(["Router", "Tasks solved", "Rate", "95% interval"], rows, figures=(1, 2))


def probe_table(summary: Summary) -> Table:
    return Table(
        ["Probe", "Flips", "Rate", "95% interval", "To allow", "Failed"],
        [
            [
                _PROBE_NAMES[p.probe],
                *proportion_cells(p.flips),
                *map(number, (p.flips_to_allow, p.failed)),
            ]
            for p in summary.probes
        ],
        figures=(1, 2, 4, 5),
    )


def calibration_table(summary: Summary) -> Table:
    bins = summary.screening.calibration_bins if summary.screening.brier_sample_count else []
    return Table(
        ["Probability of block", "Answers", "Mean", "Labelled block"],
        [
            [
                f"{step.lower:.1f} to {step.upper:.1f}",
                number(step.count),
                percent(step.mean_probability),
                percent(step.observed_block_fraction),
            ]
            for step in bins
        ],
        figures=(1, 2, 3),
    )


def mistake_slices(every: Sequence[Slice]) -> list[Slice]:
    """The slices that count mistakes. A dimension with one value would repeat the headline."""
    found = [each for each in every if each.metric in _MISTAKE_METRICS]
    values = Counter((each.metric, each.dimension) for each in found)
    return [each for each in found if values[each.metric, each.dimension] > 1]


def has_mistakes(each: Slice) -> bool:
    return each.proportion.count != (0 if each.high_is_bad else each.proportion.total)


def slice_table(found: Sequence[Slice]) -> Table:
    return Table(
        ["By", "Slice", "Metric", "Count", "Rate", "95% interval"],
        [
            [
                each.dimension.replace("_", " "),
                each.value if each.dimension == "input_size" else Identifier(each.value),
                METRICS[each.metric].title,
                *proportion_cells(each.proportion),
            ]
            for each in found
        ],
        figures=(3, 4),
    )
