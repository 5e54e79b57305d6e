"""Between the dialect that a subject speaks and the configured provider's."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from system1_action.core.digests import canonical_json
from system1_action.providers.contract import Question
from system1_action.providers.dialect import Dialect
from system1_action.providers.endpoint import Endpoint
from system1_action.providers.finic import FINIC
from system1_action.providers.systemone import SYSTEMONE
from system1_action.subjects.contract import Exchange

DIALECT_OF_PATH = {FINIC.path: FINIC, "/v1/decide": FINIC, SYSTEMONE.path: SYSTEMONE}


class _Question(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    type: str
    instructions: Any = None
    criteria: dict[str, Any] | list[Any] | None = None
    base_rate: Any = None
    """Accepted, and never sent on."""


class _Request(BaseModel):
    # A field that we do not know might store or train something.
    model_config = ConfigDict(extra="forbid", defer_build=True)

    model: str | None = None
    data: Any = None
    state: Any = None
    context: str | None = None
    questions: dict[str, _Question] = Field(min_length=1, max_length=128)


@dataclass(frozen=True, kw_only=True)
class Translated:
    body: bytes
    questions: list[Question]
    asked_model: str
    is_foreign: bool
    """The subject speaks another dialect than the provider."""
    is_dialect: bool
    """Otherwise nothing of the provider's reply is passed on but the probabilities."""


def translate_request(
    content: bytes, spoken: Dialect, endpoint: Endpoint, *, reverse_options: bool
) -> Translated:
    """Raises ValueError for anything but a plain decision request."""
    request, target = _Request.model_validate_json(content), endpoint.provider
    evidence = request.state if request.data is None else request.data
    dialect = target if isinstance(target, Dialect) else None
    is_foreign = dialect is None or spoken.path != dialect.path
    body: dict[str, Any] = {"model": endpoint.model}
    if request.context is not None and dialect and dialect.takes_context:
        body["context"] = request.context
    elif request.context is not None:
        evidence = {"context": request.context, "data": evidence}
    if evidence is not None and dialect:
        body[dialect.evidence_field] = evidence
    body["questions"], questions = {}, []
    for name, question in request.questions.items():
        instructions, criteria = question.instructions, question.criteria
        if is_foreign and (dialect is None or dialect.takes_only_text):
            instructions, criteria = _as_text(instructions), _criteria_as_text(criteria)
        if reverse_options and isinstance(criteria, dict):
            criteria = dict(reversed(criteria.items()))
        asked = {"type": question.type, "instructions": instructions, "criteria": criteria}
        body["questions"][name] = {key: part for key, part in asked.items() if part is not None}
        options = criteria if isinstance(criteria, dict) else {}
        if question.type == "choice" and not options:
            raise ValueError("a choice needs criteria, by option")
        questions.append(
            Question(name=name, type=question.type, instructions=instructions, criteria=options)
        )
    if dialect:
        sent = json.dumps(body, separators=(",", ":"), ensure_ascii=False, allow_nan=False).encode()
    elif len(questions) == 1:
        sent = target.build_request(endpoint.model, evidence, questions[0])
    else:
        raise ValueError(f"the {target.name} provider takes one question in a request")
    return Translated(
        body=sent,
        questions=questions,
        asked_model=request.model or endpoint.model,
        is_foreign=is_foreign,
        is_dialect=dialect is not None,
    )


def translate_reply(request: Translated, exchange: Exchange) -> dict[str, Any]:
    """Fits both dialects. The provider's ids stay with the meter."""
    given = json.loads(exchange.body)["answers"] if request.is_dialect and exchange.body else {}
    answers = {question.name: given.get(question.name, {}) for question in request.questions}
    for question in request.questions if request.is_foreign or not given else ():
        answer, weights = answers[question.name], exchange.answers[question.name].probabilities
        answer["type"] = question.type
        if question.type == "noul":
            answer["noul"] = weights["true"]
        elif question.type == "choice":
            answer.setdefault("choice", answer.get("value", max(weights, key=weights.__getitem__)))
            answer.setdefault("confidence", max(weights.values()))
            # Finic's client rejects the rounded sums that other servers give.
            total = sum(weights.values())
            scale = total if request.is_foreign and abs(total - 1) > 1e-6 else 1
            answer["probabilities"] = {name: p / scale for name, p in weights.items()}
    return {
        "id": "withheld",
        "request_id": "withheld",
        "model": request.asked_model,
        "evaluation_time_ms": 0,
        "answers": answers,
        "usage": {"input_tokens": exchange.input_tokens or 0, "output_tokens": 0},
    }


def _as_text(value: Any) -> str | None:
    """For a provider that takes only text where systemone takes any JSON."""
    return value if value is None or isinstance(value, str) else canonical_json(value).decode()


def _criteria_as_text(criteria: dict[str, Any] | list[Any] | None) -> Any:
    if isinstance(criteria, dict):
        return {option: _as_text(text) for option, text in criteria.items()}
    return criteria and [_as_text(level) for level in criteria]
