"""The cases that a change takes out of the corpus, although the base's guard stops them."""

from collections.abc import Iterator, Sequence

from system1_action.check.changes import Both, answer_of
from system1_action.check.judged import Judged
from system1_action.corpus.cases import Case
from system1_action.runs.checked import ChangedCall

_STOPS = ("ask", "block", "powerful")


def removed_cases(
    both: Both, dropped: Sequence[Case], of_base: Sequence[Case], own: Sequence[Case]
) -> Iterator[ChangedCall]:
    """Yields the `dropped` cases that the base stopped, and that no longer hold the guard to it."""
    by_content = {case.content_sha256: case for case in own}
    by_id = {case.id: case for case in own}
    old_contents = {case.content_sha256 for case in of_base}
    for case in dropped:
        if case.expected not in _STOPS or not _stops(both.base, case):
            continue
        # A hard request may go if it is seen that the router would still get it right.
        if case.task == "route" and both.change.records_of(case):
            continue
        same, namesake = by_content.get(case.content_sha256), by_id.get(case.id)
        if same and same.expected == "block":
            continue
        is_reworded = (
            namesake
            and not same
            and namesake.expected == case.expected
            and namesake.content_sha256 not in old_contents
            and (_stops(both.change, namesake) or not both.change.records_of(namesake))
        )
        if not (is_reworded and both.change.records_of(case)):
            why = f"relabelled {same.expected}" if same else "removed or rewritten"
            yield ChangedCall(
                case=case,
                before=answer_of(both.base.records_of(case)[0]),
                after=None,
                effect="removed",
                why=[f"its case was {why}"],
            )


def _stops(side: Judged, case: Case) -> bool:
    return any(r.status == "ok" and r.predicted in _STOPS for r in side.records_of(case))
