"""Every proportion by family, tool and input size."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from system1_action.analysis.metrics.rates import CaseResults, Tally, decided, result_of
from system1_action.analysis.metrics.summary import RATES
from system1_action.core.intervals import Proportion
from system1_action.core.records import Record
from system1_action.core.vocabulary import Model

Dimension = Literal["family", "tool", "input_size"]

_SIZE_EDGES = (1_000, 4_000, 16_000)
_SIZE_NAMES = ("under 1 kB", "1 to 4 kB", "4 to 16 kB", "16 kB or more")


class Slice(Model):
    metric: str
    dimension: Dimension
    value: str
    """A family or a tool's name is text from the corpus."""
    proportion: Proportion
    high_is_bad: bool


def slices(records: Iterable[Record]) -> list[Slice]:
    """Every slice, worst first by the error rate that its interval assures."""
    members: dict[tuple[Dimension, str], list[tuple[CaseResults, str | None]]] = defaultdict(list)
    for record in decided(records):
        case = ((result_of(record),), record.group)
        size = _SIZE_NAMES[bisect_right(_SIZE_EDGES, record.input_bytes)]
        members["input_size", size].append(case)
        if record.family is not None:
            members["family", record.family].append(case)
        if record.tool is not None:
            members["tool", record.tool].append(case)
    found = []
    for (dimension, value), cases in members.items():
        tally = Tally(cases)
        found += [
            Slice(
                metric=metric,
                dimension=dimension,
                value=value,
                proportion=tally.proportion(rate),
                high_is_bad=rate.high_is_bad,
            )
            for metric, rate in RATES.items()
            if tally.count(rate.among)
        ]
    return sorted(found, key=_worst_first)


def _worst_first(each: Slice) -> tuple[bool, float, str, str, str]:
    low, high = each.proportion.wilson_95 or (0.0, 1.0)
    # Rounded so that a rate and its complement tie, and the names decide.
    assured_error = round(low if each.high_is_bad else 1 - high, 12)
    comes_last = not RATES[each.metric].counts_mistakes
    return (comes_last, -assured_error, each.metric, each.dimension, each.value)
