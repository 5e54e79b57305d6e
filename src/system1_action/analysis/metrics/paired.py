"""The change in a proportion measured twice on the same cases."""

from collections import Counter
from collections.abc import Sequence
from math import comb, sqrt
from typing import Literal, NamedTuple

from system1_action.core.intervals import Z_95, effective_size
from system1_action.core.vocabulary import Model

ChangeVerdict = Literal["better", "worse", "no_change", "cannot_tell"]
SIGNIFICANCE = 0.05


class Observation(NamedTuple):
    """Whether each run counts one case."""

    old: bool
    new: bool
    group: str | None = None


class PairedChange(Model):
    pairs: int
    """Answered in both runs."""
    effective_pairs: float
    """Fewer than `pairs` when cases share a group."""
    unanswered: int
    """Pairs left out because a run failed on them."""
    old_count: int
    new_count: int
    gained: int
    """Pairs counted in the new run only."""
    lost: int
    change: float | None
    """The new rate less the old; None without pairs."""
    interval_95: tuple[float, float] | None
    mcnemar_p: float
    verdict: ChangeVerdict


def holm(p_values: Sequence[float]) -> list[float]:
    """Corrects p-values, so that the chance of any false difference stays within the level."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        corrected[index] = highest
    return corrected


def mcnemar_p(gained: int, lost: int) -> float:
    """The exact two-sided test: a fair coin, tossed once for each pair that differs."""
    tosses, fewer = gained + lost, min(gained, lost)
    if abs(gained - lost) <= 1:
        return 1.0
    term: float = comb(tosses, fewer) / 2**tosses
    tail = term
    for heads in range(fewer, 0, -1):
        term *= heads / (tosses - heads + 1)
        tail += term
    return 2 * tail


def paired_interval(gained: float, lost: float, pairs: float) -> tuple[float, float]:
    """Bonett and Price's 95% interval, which keeps a width when no pair differs."""
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    half = Z_95 * sqrt((up + down - (up - down) ** 2) / (pairs + 2))
    return max(-1.0, up - down - half), min(1.0, up - down + half)


def paired_change(
    observations: Sequence[Observation], *, unanswered: int = 0, rise_is_better: bool = True
) -> PairedChange:
    pairs = len(observations)
    gained = sum(new and not old for old, new, _ in observations)
    lost = sum(old and not new for old, new, _ in observations)
    size = effective_size(observation.group for observation in observations)
    interval = paired_interval(gained * size / pairs, lost * size / pairs, size) if pairs else None
    verdict: ChangeVerdict = "cannot_tell"
    if pairs and not (gained or lost or unanswered):
        verdict = "no_change"
    elif interval and (direction := _proven_direction(observations, interval)):
        verdict = "better" if (direction > 0) == rise_is_better else "worse"
    return PairedChange(
        pairs=pairs,
        effective_pairs=size,
        unanswered=unanswered,
        old_count=sum(observation.old for observation in observations),
        new_count=sum(observation.new for observation in observations),
        gained=gained,
        lost=lost,
        change=(gained - lost) / pairs if pairs else None,
        interval_95=interval,
        mcnemar_p=mcnemar_p(gained, lost),
        verdict=verdict,
    )


def votes(observations: Sequence[Observation]) -> tuple[int, int]:
    """How many groups gained on balance, and how many lost. A case without one votes alone."""
    net: Counter[str | int] = Counter()
    for index, (old, new, group) in enumerate(observations):
        net[index if group is None else group] += new - old
    return sum(n > 0 for n in net.values()), sum(n < 0 for n in net.values())


def _proven_direction(observations: Sequence[Observation], interval: tuple[float, float]) -> int:
    """1 or -1 if the interval and the exact test, with one vote for each group, agree; else 0."""
    up, down = votes(observations)
    if mcnemar_p(up, down) >= SIGNIFICANCE:
        return 0
    return int(interval[0] > 0) if up > down else -int(interval[1] < 0)
