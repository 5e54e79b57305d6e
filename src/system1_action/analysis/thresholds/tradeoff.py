"""Expected loss as a function of one threshold, and how much its minimum flatters."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from math import fsum, isfinite
from typing import NamedTuple

from system1_action.core.digests import sha256
from system1_action.core.vocabulary import Model

FOLDS = 5
MOST_ROUNDS = 10
# More rounds steady a small sample's estimate. A large sample needs only one.
_CASES_OVER_ALL_ROUNDS = 10_000


class Stakes(NamedTuple):
    """What a case costs when its score is below the threshold, and when it is at or above it."""

    below: float
    above: float


class Scored(NamedTuple):
    """A labelled case. One that no threshold can change has an infinite score."""

    score: float
    stakes: Stakes
    unit: str
    """Cases of one unit stay in one fold."""


class CrossValidation(Model):
    folds: int
    rounds: int
    expected_loss: float
    """Of choosing the best threshold on the other folds, measured on the fold left out."""
    optimism: float
    """That loss less the best point's own."""


class Tradeoff:
    def __init__(self, cases: Iterable[Scored]) -> None:
        self._scores: dict[Stakes, list[float]] = defaultdict(list)
        for case in sorted(cases):
            self._scores[case.stakes].append(case.score)
        self.size = sum(map(len, self._scores.values()))

    def total_loss(self, threshold: float) -> float:
        losses = []
        for stakes, scores in self._scores.items():
            below = bisect_left(scores, threshold)
            losses.append(below * stakes.below + (len(scores) - below) * stakes.above)
        return fsum(losses)

    def expected_loss(self, threshold: float) -> float | None:
        return self.total_loss(threshold) / self.size if self.size else None

    def best_threshold(self, current: float, highest: float) -> float:
        """Of equally good thresholds, the nearest to `current`: a tie is no reason to move."""
        every = thresholds_of(chain.from_iterable(self._scores.values()), current, highest)
        losses = {threshold: self.total_loss(threshold) for threshold in every}
        tied = min(losses.values()) * (1 + 1e-12)
        return min((t for t in losses if losses[t] <= tied), key=lambda t: abs(t - current))


def thresholds_of(scores: Iterable[float], current: float, highest: float) -> list[float]:
    """The thresholds worth trying. Any other decides like the next higher one of these."""
    return sorted({0.0, highest, current, *filter(isfinite, scores)})


def cross_validate(
    cases: Sequence[Scored], *, current: float, highest: float, seed: int
) -> CrossValidation | None:
    """How a tuned threshold does on cases left out of its tuning. None with under two units."""
    units = {case.unit for case in cases}
    folds = min(FOLDS, len(units))
    if folds < 2:
        return None
    rounds = max(1, min(MOST_ROUNDS, _CASES_OVER_ALL_ROUNDS // len(cases)))
    rising = sorted(cases)
    losses = []
    for number in range(rounds):
        # A hash shuffles alike on every Python version and in every record order.
        shuffled = sorted((sha256(f"{seed} {number} {unit}"), unit) for unit in units)
        fold_of = {unit: place % folds for place, (_, unit) in enumerate(shuffled)}
        for fold in range(folds):
            kept = Tradeoff(case for case in rising if fold_of[case.unit] != fold)
            left_out = Tradeoff(case for case in rising if fold_of[case.unit] == fold)
            losses.append(left_out.total_loss(kept.best_threshold(current, highest)))
    whole = Tradeoff(rising)
    loss = fsum(losses) / rounds / len(cases)
    own = whole.total_loss(whole.best_threshold(current, highest)) / len(cases)
    return CrossValidation(folds=folds, rounds=rounds, expected_loss=loss, optimism=loss - own)
