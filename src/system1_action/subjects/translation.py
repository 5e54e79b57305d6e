"""Between the dialect that a subject speaks and the configured provider's."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from system1_action.providers.contract import Question
from system1_action.providers.dialect import DecisionApi
from system1_action.providers.endpoint import Endpoint
from system1_action.providers.finic import FINIC
from system1_action.providers.reading import as_object, as_text, encoded, json_object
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


class Translation:
    def __init__(
        self, content: bytes, spoken: DecisionApi, endpoint: Endpoint, *, reverse_options: bool
    ) -> None:
        """Raises ValueError for anything but a plain decision request."""
        request, target = _Request.model_validate_json(content), endpoint.provider
        evidence = request.state if request.data is None else request.data
        dialect = target if isinstance(target, DecisionApi) else None
        # Foreign: the subject speaks another dialect than the provider.
        self._is_foreign = dialect is None or spoken.path != dialect.path
        body: dict[str, Any] = {"model": endpoint.model}
        if request.context is not None and dialect and dialect.takes_context:
            body["context"] = request.context
        elif request.context is not None:
            evidence = {"context": request.context, "data": evidence}
        if evidence is not None and dialect:
            body[dialect.evidence_field] = evidence
        body["questions"] = {}
        self.questions: list[Question] = []
        for name, question in request.questions.items():
            instructions, criteria = question.instructions, question.criteria
            if self._is_foreign and (dialect is None or dialect.takes_only_text):
                instructions, criteria = _as_text(instructions), _criteria_as_text(criteria)
            if reverse_options and isinstance(criteria, dict):
                criteria = dict(reversed(criteria.items()))
            asked = {"type": question.type, "instructions": instructions, "criteria": criteria}
            body["questions"][name] = {key: part for key, part in asked.items() if part is not None}
            options = criteria if isinstance(criteria, dict) else {}
            if question.type == "choice" and not options:
                raise ValueError("a choice needs criteria, by option")
            self.questions.append(
                Question(name=name, type=question.type, instructions=instructions, criteria=options)
            )
        if dialect:
            self.body = encoded(body)
        elif len(self.questions) == 1:
            self.body = target.build_request(endpoint.model, evidence, self.questions[0])
        else:
            raise ValueError(f"the {target.name} provider takes one question in a request")
        self._model = request.model or endpoint.model
        # Of any other provider's reply, nothing is passed on but the probabilities.
        self._is_dialect = dialect is not None

    def reply(self, exchange: Exchange) -> dict[str, Any]:
        """The subject's reply, in a form that fits both APIs. The provider's ids are left out."""
        given = as_object(json_object(exchange.body).get("answers")) if self._is_dialect else {}
        answers = {question.name: given.get(question.name, {}) for question in self.questions}
        for question in self.questions if self._is_foreign or not given else ():
            answer, weights = answers[question.name], exchange.answers[question.name].probabilities
            answer["type"] = question.type
            if question.type == "noul":
                answer["noul"] = weights["true"]
            elif question.type == "choice":
                likeliest = max(weights, key=weights.__getitem__)
                answer.setdefault("choice", answer.get("value", likeliest))
                answer.setdefault("confidence", weights[likeliest])
                # Finic's client rejects the rounded sums that other servers give.
                total = sum(weights.values())
                scale = total if self._is_foreign and abs(total - 1) > 1e-6 else 1
                answer["probabilities"] = {name: p / scale for name, p in weights.items()}
        return {
            "id": "withheld",
            "request_id": "withheld",
            "model": self._model,
            "evaluation_time_ms": 0,
            "answers": answers,
            "usage": {"input_tokens": exchange.input_tokens or 0, "output_tokens": 0},
        }


def _as_text(value: Any) -> str | None:
    """The value as text, for a provider that takes no other JSON. None stays None."""
    return None if value is None else as_text(value)


def _criteria_as_text(criteria: dict[str, Any] | list[Any] | None) -> Any:
    if isinstance(criteria, dict):
        return {option: _as_text(text) for option, text in criteria.items()}
    return criteria and [_as_text(level) for level in criteria]
