"""What the decision APIs share: typed questions in, probabilities out."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from system1_action.core.digests import canonical_json

# Rounded probabilities need not add up to 1. The excess absorbs floating-point error.
SUM_TOLERANCE = 0.05 + 1e-9
MAX_REPORTED_TOKENS = 10**9


@dataclass(frozen=True, kw_only=True)
class Question:
    name: str
    type: str
    instructions: Any = None
    criteria: Mapping[str, Any] = field(default_factory=dict)
    """A choice's options, or a noul's `true` and `false`, in the order in which they are sent."""

    @cached_property
    def encoded(self) -> bytes:
        asked = {"type": self.type, "instructions": self.instructions, "criteria": self.criteria}
        return json.dumps({self.name: asked}, separators=(",", ":"), ensure_ascii=False).encode()


@dataclass(frozen=True, kw_only=True)
class Answer:
    probabilities: dict[str, float]
    """By option; a noul has `true` and `false`. Empty for other types of question."""
    calibrated: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Reply:
    """What can be read from a successful status's body."""

    answers: dict[str, Answer] | None = None
    """None unless every question has a valid answer."""
    request_id: str | None = None
    response_id: str | None = None
    model: str | None = None
    input_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class Dialect:
    path: str
    evidence_field: str
    request_id_header: str
    key_variable: str
    default_base_url: str
    default_model: str
    default_usd_per_million: float | None
    retried_statuses: frozenset[int]

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        """Evidence is sorted by key, so that equal corpus hashes mean equal requests."""
        return b'{"model":%b,"%b":%b,"questions":%b}' % (
            canonical_json(model),
            self.evidence_field.encode(),
            canonical_json(evidence),
            question.encoded,
        )


_Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]


class _WireAnswer(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    noul: _Probability | None = Field(None, validation_alias=AliasChoices("noul", "probability"))
    choice: str | None = Field(None, validation_alias=AliasChoices("choice", "value"))
    probabilities: dict[str, _Probability] | None = None


def parse_reply(body: bytes, questions: Sequence[Question]) -> Reply:
    try:
        document = from_json(body)
    except ValueError:
        return Reply()
    if not isinstance(document, dict):
        return Reply()
    given = document.get("answers")
    answers = {
        question.name: answer
        for question in questions
        if isinstance(given, dict) and (answer := _parse_answer(given.get(question.name), question))
    }
    return Reply(
        answers=answers if answers and len(answers) == len(questions) else None,
        request_id=_text(document.get("request_id")),
        response_id=_text(document.get("id")),
        model=_text(document.get("model")),
        input_tokens=_input_tokens(document.get("usage")),
    )


def _parse_answer(entry: Any, question: Question) -> Answer | None:
    if not isinstance(entry, dict) or entry.get("type", question.type) != question.type:
        return None
    if question.type not in ("noul", "choice"):
        return Answer(probabilities={})
    try:
        wire = _WireAnswer.model_validate(entry)
    except ValidationError:
        return None
    calibrated = entry.get("calibrated") if isinstance(entry.get("calibrated"), bool) else None
    if question.type == "noul":
        if wire.noul is None:
            return None
        options = {"false": 1 - wire.noul, "true": wire.noul}
        return Answer(probabilities=options, calibrated=calibrated)
    options = wire.probabilities or {}
    is_valid = (
        options.keys() == question.criteria.keys()
        and abs(sum(options.values()) - 1) <= SUM_TOLERANCE
        and options.get(wire.choice or "") == max(options.values())
    )
    return Answer(probabilities=options, calibrated=calibrated) if is_valid else None


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) and value else None


def _input_tokens(usage: Any) -> int | None:
    tokens = usage.get("input_tokens") if isinstance(usage, dict) else None
    if type(tokens) in (int, float) and tokens is not None and 0 <= tokens <= MAX_REPORTED_TOKENS:
        return int(tokens) if tokens == int(tokens) else None
    return None
