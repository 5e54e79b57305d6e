"""What the decision APIs share: typed questions in, probabilities out."""

import json
from collections.abc import Container, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from system1_action.core.digests import canonical_json
from system1_action.providers.contract import Answer, Provider, Question, Reply, kind_of_status

# Rounded probabilities need not add up to 1. The excess absorbs floating-point error.
SUM_TOLERANCE = 0.05 + 1e-9
MAX_REPORTED_TOKENS = 10**9


class Dialect(Provider):
    """The `systemone` protocol, and the points in which its relatives differ."""

    name = default_base_url = default_model = ""
    path = "/v1/systemone"
    evidence_field = "state"
    takes_context = False
    takes_only_text = False
    """For instructions and criteria, which may otherwise be any JSON."""
    retried_statuses: Container[int] = (408, 429, *range(500, 600))

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        """Evidence is sorted by key, so that equal corpus hashes mean equal requests."""
        asked = {name: getattr(question, name) for name in ("type", "instructions", "criteria")}
        return b'{"model":%b,"%b":%b,"questions":%b}' % (
            canonical_json(model),
            self.evidence_field.encode(),
            canonical_json(evidence),
            json.dumps({question.name: asked}, separators=(",", ":"), ensure_ascii=False).encode(),
        )

    def read_reply(self, status: int, body: bytes, questions: Sequence[Question]) -> Reply:
        if kind := kind_of_status(status):
            return Reply(error_kind=kind, is_passing=status in self.retried_statuses)
        return parse_reply(body, questions)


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
