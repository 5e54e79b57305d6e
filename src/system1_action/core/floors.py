"""A floor: the limits that a user sets on one metric."""

from typing import Literal, Self

from pydantic import model_validator

from system1_action.core.vocabulary import Model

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
