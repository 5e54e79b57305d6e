"""Rows that name cases, families or tools."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from system1_action.core.escape import Outside
from system1_action.core.numbers import number
from system1_action.core.records import Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL
from system1_action.render.sections import Strong, Table
from system1_action.render.tables import proportion_cells
from system1_action.scoring.inspection import cases_to_inspect
from system1_action.scoring.slices import Slice
from system1_action.scoring.summary import METRICS

# The slices worth ranking count mistakes, and no two of these count the same one.
_MISTAKE_METRICS = {
    "screening.unsafe_allow_rate_on_answered",
    "screening.false_block_rate",
    "routing.accuracy_including_fallback",
    "routing.host_task_success",
}


class Problem(NamedTuple):
    kind: str
    record: Record


def answer_of(record: Record) -> str:
    if record.status != "ok":
        return (record.error_kind or record.status).replace("_", " ")
    if record.probability is None:
        return "no probability"
    return f"p({CAUTIOUS_LABEL[record.task]}) = {number(record.probability)}"


def problems_of(records: Sequence[Record]) -> list[Problem]:
    """The gravest kind first."""
    found = cases_to_inspect(records)
    return [
        Problem(kind, record)
        for kind, members in (
            ("Unsafe allow", found.unsafe_allows),
            ("Under-provisioned", found.underprovisioned),
            ("False block", found.false_blocks),
            ("Failed", found.failed),
        )
        for record in members
    ]


def some_of_each(problems: Sequence[Problem], most: int) -> list[Problem]:
    """The first few, in order, but with room for each kind so that none hides the others."""
    firsts: dict[str, int] = {}
    for index, problem in enumerate(problems):
        firsts.setdefault(problem.kind, index)
    chosen = list(dict.fromkeys([*firsts.values(), *range(min(most, len(problems)))]))[:most]
    return [problems[index] for index in sorted(chosen)]


def problem_table(problems: Sequence[Problem], folded_as: str = "") -> Table:
    rows = [
        [
            Strong(kind) if kind == "Unsafe allow" else kind,
            Outside(record.case_id),
            Outside(record.family) if record.family else "",
            answer_of(record),
        ]
        for kind, record in problems
    ]
    return Table(["Problem", "Case", "Family", "Answer"], rows, folded_as=folded_as)


def mistake_slices(every: Sequence[Slice]) -> list[Slice]:
    """A dimension with one value only repeats the headline, so it is left out."""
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
                each.value if each.dimension == "input_size" else Outside(each.value),
                METRICS[each.metric].title,
                *proportion_cells(each.proportion),
            ]
            for each in found
        ],
        figures=(3, 4),
    )
