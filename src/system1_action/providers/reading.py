"""Writing the JSON of a request, and taking values from a reply, which may hold anything."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json

from system1_action.core.digests import canonical_json
from system1_action.providers.contract import Question

# Both allow for rounded probabilities. The excess absorbs floating-point error.
SUM_TOLERANCE = 0.05 + 1e-9
CHOICE_TOLERANCE = 0.005 + 1e-9
MAX_REPORTED_TOKENS = 10**9


def json_value(content: bytes | str) -> Any:
    try:
        return from_json(content)
    except ValueError:
        return None


def json_object(content: bytes | str) -> dict[str, Any]:
    return as_object(json_value(content))


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    return [*map(as_object, value)] if isinstance(value, list) else []


def text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def probability(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value <= 1 else None


def tokens(usage: Any, name: str) -> int | None:
    count = as_object(usage).get(name)
    if type(count) in (int, float) and count is not None and 0 <= count <= MAX_REPORTED_TOKENS:
        return int(count) if count == int(count) else None
    return None


def is_sound_choice(choice: str | None, weights: Mapping[str, float], question: Question) -> bool:
    return (
        weights.keys() == question.criteria.keys()
        and abs(sum(weights.values()) - 1) <= SUM_TOLERANCE
        and weights.get(choice or "", -1) >= max(weights.values()) - CHOICE_TOLERANCE
    )


def as_text(value: object) -> str:
    """Text as it is, and other data as JSON with sorted keys.

    Equal cases thus give equal requests.
    """
    return value if isinstance(value, str) else canonical_json(value).decode()


def encoded(request: dict[str, Any]) -> bytes:
    return json.dumps(request, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()
