"""What a subject's requests cost. Only it knows them, so earlier answers' token counts are used."""

from collections.abc import Iterable, Sequence
from math import fsum
from statistics import fmean
from typing import NamedTuple

from system1_action.core.vocabulary import Task
from system1_action.paid.reuse import AnswerSource, answered_records
from system1_action.paid.setup import Setup
from system1_action.runs.asks import Ask


class StoredCost(NamedTuple):
    typical_usd: float
    """Each case costs what it did before, and a new one the mean of its task."""
    cautious_usd: float
    """Each costs as much as the dearest of its task did."""
    answers: int


def stored_cost(
    setup: Setup, asks: Sequence[Ask], stored: Iterable[AnswerSource]
) -> StoredCost | None:
    """The cost of these questions, going by stored answers.

    None without a price, or if no stored answer of a task has a token count.
    """
    if (price := setup.endpoint.price) is None:
        return None
    costs: dict[Task, dict[str, float]] = {ask.case.task: {} for ask in asks}
    for source in stored:
        for record in answered_records(source, setup.header):
            # One with no replies is the built-in guard's, which sends other requests.
            if record.replies and record.input_tokens and record.task in costs:
                usd = price.usd(record.input_tokens, record.output_tokens or 0)
                costs[record.task][record.case_sha256] = usd
    if not (costs and all(costs.values())):
        return None
    mean = {task: fmean(known.values()) for task, known in costs.items()}
    most = {task: max(known.values()) for task, known in costs.items()}
    cases = [ask.case for ask in asks]
    return StoredCost(
        typical_usd=fsum(costs[c.task].get(c.content_sha256, mean[c.task]) for c in cases),
        cautious_usd=fsum(most[case.task] for case in cases),
        answers=sum(map(len, costs.values())),
    )
