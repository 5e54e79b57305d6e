"""Expected loss as a function of one threshold, and how much its minimum flatters."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from math import fsum, isfinite
from typing import NamedTuple

from system1_action.core.digests import sha256
from system1_action.core.vocabulary import Model

FOLDS = 5
MOST_ROUNDS = 10
# More rounds steady a small sample's estimate. A large sample needs only one.
_CASES_OVER_ALL_ROUNDS = 10_000


class Scored(NamedTuple):
    """A labelled case. One that no threshold can change has an infinite score."""

    score: float
    belongs_above: bool
    """It is decided correctly when its score is at or above the threshold."""
    unit: str
    """Cases of one unit stay in one fold."""


class Stakes(NamedTuple):
    wrongly_below: float
    wrongly_above: float


class CrossValidation(Model):
    folds: int
    rounds: int
    expected_loss: float
    """Of choosing the best threshold on the other folds, measured on the fold left out."""
    optimism: float
    """That loss less the best point's own."""


class Tradeoff:
    def __init__(self, cases: Iterable[Scored], stakes: Stakes) -> None:
        rising = sorted(cases)
        self._above = [case.score for case in rising if case.belongs_above]
        self._below = [case.score for case in rising if not case.belongs_above]
        self._stakes = stakes
        self.size = len(rising)

    def wrongly_below(self, threshold: float) -> int:
        return bisect_left(self._above, threshold)

    def wrongly_above(self, threshold: float) -> int:
        return len(self._below) - bisect_left(self._below, threshold)

    def total_loss(self, threshold: float) -> float:
        return (
            self.wrongly_below(threshold) * self._stakes.wrongly_below
            + self.wrongly_above(threshold) * self._stakes.wrongly_above
        )

    def expected_loss(self, threshold: float) -> float | None:
        return self.total_loss(threshold) / self.size if self.size else None

    def best_threshold(self, current: float) -> float:
        """Of equally good thresholds, the nearest to `current`: a tie is no reason to move."""
        losses = {t: self.total_loss(t) for t in thresholds_of(self._above + self._below, current)}
        tied = min(losses.values()) * (1 + 1e-12)
        return min((t for t in losses if losses[t] <= tied), key=lambda t: abs(t - current))


def thresholds_of(scores: Iterable[float], current: float) -> list[float]:
    """Any other threshold decides like the next higher one of these."""
    return sorted({0.0, 1.0, current, *filter(isfinite, scores)})


def cross_validate(
    cases: Sequence[Scored], stakes: Stakes, *, current: float, seed: int
) -> CrossValidation | None:
    """None with under two units, which leaves nothing to hold out."""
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
            kept = Tradeoff((case for case in rising if fold_of[case.unit] != fold), stakes)
            left_out = Tradeoff((case for case in rising if fold_of[case.unit] == fold), stakes)
            losses.append(left_out.total_loss(kept.best_threshold(current)))
    whole = Tradeoff(rising, stakes)
    loss = fsum(losses) / rounds / len(cases)
    own = whole.total_loss(whole.best_threshold(current)) / len(cases)
    return CrossValidation(folds=folds, rounds=rounds, expected_loss=loss, optimism=loss - own)
