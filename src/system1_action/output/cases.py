"""The cases to inspect."""

from collections.abc import Sequence

from system1_action.analysis.metrics.inspection import Problem
from system1_action.core.escape import Outside
from system1_action.core.mistakes import UNSAFE_ALLOW
from system1_action.core.numbers import number
from system1_action.core.records import HookReply, Record
from system1_action.core.vocabulary import CAUTIOUS_LABEL
from system1_action.output.sections import Strong, Table

_NO_ANSWER: dict[HookReply | None, str] = {"silent": "silence", "ignored": "ignored by the agent"}


def answer_of(record: Record) -> str:
    if record.status != "ok":
        return (record.error_kind or record.status).replace("_", " ")
    repeat = f" in repeat {record.repeat}" if record.repeat > 1 else ""
    edited = ", arguments edited" if record.edited or record.hook_reply == "edited" else ""
    if record.probability is None:
        instead = _NO_ANSWER.get(record.hook_reply)
        answer = f"{instead}, counted as {record.predicted}" if instead else record.predicted
        return f"{answer}{repeat}{edited}"
    return f"p({CAUTIOUS_LABEL[record.task]}) = {number(record.probability)}{repeat}{edited}"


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
            Strong(kind) if record.mistake is UNSAFE_ALLOW else kind,
            Outside(record.case_id),
            Outside(record.family) if record.family else "",
            answer_of(record),
        ]
        for kind, record in problems
    ]
    return Table(["Problem", "Case", "Family", "Answer"], rows, folded_as=folded_as)
