"""Proportions, their Wilson intervals, and the floors that a user holds a metric to."""

from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import compress
from math import ceil, lcm, sqrt
from typing import Literal, Self

from pydantic import Field, model_validator

from system1_action.core.vocabulary import Model

Z_95 = 1.959963984540054


class Proportion(Model):
    count: int = Field(ge=0)
    total: int = Field(ge=0)
    rate: float | None
    wilson_95: tuple[float, float] | None
    effective_total: float | None = Field(default=None, exclude_if=lambda size: size is None)
    """Present when cases share a group: the number of groups, which the interval uses."""


def wilson_interval(rate: float, size: float) -> tuple[float, float]:
    spread = Z_95**2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = Z_95 * sqrt(rate * (1 - rate) / size + spread / (4 * size)) / (1 + spread)
    return (0.0 if rate == 0 else centre - half, 1.0 if rate == 1 else centre + half)


def effective_size(groups: Iterable[str | None]) -> float:
    """Kish's sample size if the cases of a group always agreed. None is a case on its own.

    The agreement is assumed, not estimated: with no errors there is nothing to estimate it from.
    """
    sizes = Counter(groups)
    alone = sizes.pop(None, 0)
    total = alone + sizes.total()
    return total**2 / (alone + sum(size**2 for size in sizes.values())) if total else 0.0


def group_count(groups: Iterable[str | None]) -> int:
    """The sample size of an interval. None is a case on its own."""
    sizes = Counter(groups)
    return sizes.pop(None, 0) + len(sizes)


def proportion(
    hits: int | Fraction, total: int, *, groups: int | None = None, group_mean: float | None = None
) -> Proportion:
    """A rate with its Wilson interval.

    Each group counts once: the interval is around `group_mean`, the mean of the groups' rates.
    `hits` is a fraction where cases count by their share of repeats. `count` rounds it up.
    """
    if total == 0:
        return Proportion(count=0, total=0, rate=None, wilson_95=None)
    rate = float(hits / total)
    low, high = wilson_interval(rate if group_mean is None else group_mean, groups or total)
    return Proportion(
        count=ceil(hits),
        total=total,
        rate=rate,
        wilson_95=(min(low, rate), max(high, rate)),
        effective_total=None if groups == total else groups,
    )


def grouped_proportion(cases: Iterable[tuple[bool, str | None]]) -> Proportion:
    """The proportion of hits, given for each case whether it is one and its group."""
    listed = list(cases)
    weights, whole = group_weights([group for _, group in listed])
    return proportion(
        sum(hit for hit, _ in listed),
        len(listed),
        groups=group_count(group for _, group in listed),
        group_mean=sum(compress(weights, (hit for hit, _ in listed))) / (whole or 1),
    )


def group_weights(groups: Sequence[str | None]) -> tuple[list[int], int]:
    """Each case's weight when all groups weigh alike, and their sum. Integers add up exactly."""
    sizes = Counter(groups)
    sizes[None] = 1
    each = lcm(*sizes.values())
    weights = [each // sizes[group] for group in groups]
    return weights, sum(weights)


Direction = Literal["min", "max"]


def meets(value: float | None, direction: Direction, limit: float) -> bool:
    """Whether a value is within a limit. A floor with no data is missed."""
    return value is not None and (value >= limit if direction == "min" else value <= limit)


class Floor(Model):
    min: float | None = None
    max: float | None = None
    on: Literal["rate", "bound"] = "rate"
    """`bound` holds the interval's lower end to `min` and its upper end to `max`."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs `min` or `max`, as in { min = 0.9 }")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`, which nothing can meet; correct one")
        return self

    @property
    def limits(self) -> list[tuple[Direction, float]]:
        both: dict[Direction, float | None] = {"min": self.min, "max": self.max}
        return [(direction, limit) for direction, limit in both.items() if limit is not None]
