"""What tokens cost, and what an attempt is charged."""

from collections.abc import Iterable
from math import fsum
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from system1_action.core.records import Attempt, Record

# No tokenizer makes more tokens than bytes; the rest allows for the provider's own prompt.
PROMPT_OVERHEAD_TOKENS = 500
CACHE_WRITE_FACTOR = 1.25
TYPICAL_BYTES_PER_TOKEN = 4
TYPICAL_OUTPUT_TOKENS = 16


class Price(NamedTuple):
    """What a million tokens cost, in US dollars. Output includes reasoning."""

    input: float
    output: float = 0.0

    @property
    def is_free(self) -> bool:
        return not (self.input or self.output)

    def usd(self, input_tokens: float, output_tokens: float = 0) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6

    def typical(self, request_bytes: int, max_output_tokens: int) -> float:
        written = min(max_output_tokens, TYPICAL_OUTPUT_TOKENS)
        return self.usd(request_bytes / TYPICAL_BYTES_PER_TOKEN, written)

    def charge(self, attempt: "Attempt") -> float:
        """What an attempt counts against every cap. Unknown tokens count as they were reserved."""
        return self.usd(attempt.charged_input_tokens, attempt.charged_output_tokens)

    def chargeable(self, records: Iterable["Record"]) -> float:
        return fsum(self.charge(attempt) for record in records for attempt in record.attempts)


FREE = Price(0.0)


def price_of(of_input: float | None, of_output: float | None) -> Price | None:
    """The price with these two parts, or None if either is unknown."""
    return None if of_input is None or of_output is None else Price(of_input, of_output)
