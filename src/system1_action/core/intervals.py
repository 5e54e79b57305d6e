"""Proportions, their Wilson intervals, and the floors that a user holds a metric to."""

from collections import Counter
from collections.abc import Iterable
from math import sqrt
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
    """Present when cases share a group: the sample size that the interval uses."""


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


def proportion(count: int, total: int, *, effective_total: float | None = None) -> Proportion:
    if total == 0:
        return Proportion(count=0, total=0, rate=None, wilson_95=None)
    return Proportion(
        count=count,
        total=total,
        rate=count / total,
        wilson_95=wilson_interval(count / total, effective_total or total),
        effective_total=None if effective_total == total else effective_total,
    )


def grouped_proportion(cases: Iterable[tuple[bool, str | None]]) -> Proportion:
    """From each case's verdict and group."""
    listed = list(cases)
    size = effective_size(group for _, group in listed)
    return proportion(sum(hit for hit, _ in listed), len(listed), effective_total=size)


Direction = Literal["min", "max"]


def meets(value: float | None, direction: Direction, limit: float) -> bool:
    """A floor with no data is missed."""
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
