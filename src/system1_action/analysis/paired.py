"""The change in a proportion measured twice on the same cases."""

from typing import Literal

from system1_action.vocabulary import Model

Verdict = Literal["better", "worse", "no_change", "cannot_tell"]


class PairedChange(Model):
    pairs: int
    """Answered in both runs."""
    effective_pairs: float
    """Fewer than `pairs` when cases share a group."""
    old_count: int
    new_count: int
    gained: int
    """Pairs counted in the new run only."""
    lost: int
    change: float | None
    """The new rate less the old; None without pairs."""
    interval_95: tuple[float, float] | None
    mcnemar_p: float
    verdict: Verdict
