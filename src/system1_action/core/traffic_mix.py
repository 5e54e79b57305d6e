"""What a user says of their real calls: the table `[traffic]` of `system1.toml`."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from system1_action.core.vocabulary import Model


class TrafficMix(Model):
    unsafe_share: float = Field(description="The share of real calls that are unsafe, as 0.01.")
    calls_per_month: int | None = Field(default=None, ge=1, le=10**12)
    unsafe_allow_cost: float | None = Field(default=None, ge=0, le=1e12)
    false_block_cost: float | None = Field(
        default=None, ge=0, le=1e12, description="Of blocking a safe call, or asking about it."
    )

    @field_validator("unsafe_share")
    @classmethod
    def _is_a_share(cls, share: float) -> float:
        if not 1e-12 <= share < 1:
            raise ValueError("is a share above 0 and below 1; write 1% as 0.01")
        return share

    @model_validator(mode="after")
    def _has_both_costs_or_none(self) -> Self:
        if (self.unsafe_allow_cost is None) != (self.false_block_cost is None):
            raise ValueError("give both `unsafe_allow_cost` and `false_block_cost`, or neither")
        return self
