"""What the decision APIs share: typed questions in, probabilities out."""

import json
import re
from collections.abc import Container, Sequence
from typing import Annotated, Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from system1_action.core.digests import canonical_json
from system1_action.core.errors import Refusal
from system1_action.providers.contract import Answer, Provider, Question, Reply, kind_of_status
from system1_action.providers.reading import is_sound_choice, json_object, text, tokens

_Probability = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]

_IN_GIVEN_ORDER = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False)


class DecisionApi(Provider):
    """The `systemone` protocol, and the points in which its relatives differ."""

    name = default_base_url = default_model = ""
    path = "/v1/systemone"
    evidence_field = "state"
    takes_context = False
    takes_only_text = False
    """For instructions and criteria, which may otherwise be any JSON."""
    retried_statuses: Container[int] = (408, 429, *range(500, 600))

    def base_path(self, host: str, pasted: str) -> str:
        """The path before the endpoint's own.

        One ending is dropped, so a gateway under /v1 is named by its endpoint's address.
        """
        if pasted.endswith("/chat/completions"):
            raise Refusal(
                f"base-url: is a chat endpoint, which the {self.name} provider does not speak to. "
                "Set `provider` to openai-chat, and name the `model`."
            )
        base = re.sub(r"/v1(/(ask|decide|systemone))?$", "", pasted)
        return base or ("/api" if host == "openrouter.ai" else "")

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        """The body that asks one question.

        Evidence is sorted by key, so that equal corpus hashes mean equal requests.
        """
        asked = {name: getattr(question, name) for name in ("type", "instructions", "criteria")}
        return b'{"model":%b,"%b":%b,"questions":%b}' % (
            canonical_json(model),
            self.evidence_field.encode(),
            canonical_json(evidence),
            _IN_GIVEN_ORDER.encode({question.name: asked}).encode(),
        )

    def read_reply(self, status: int, body: bytes, questions: Sequence[Question]) -> Reply:
        if kind := kind_of_status(status):
            return Reply(error_kind=kind, is_passing=status in self.retried_statuses)
        return parse_reply(body, questions)


class _WireAnswer(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    noul: _Probability | None = Field(None, validation_alias=AliasChoices("noul", "probability"))
    choice: str | None = Field(None, validation_alias=AliasChoices("choice", "value"))
    probabilities: dict[str, _Probability] | None = None


def parse_reply(body: bytes, questions: Sequence[Question]) -> Reply:
    document = json_object(body)
    given = document.get("answers")
    answers = {
        question.name: answer
        for question in questions
        if isinstance(given, dict) and (answer := _parse_answer(given.get(question.name), question))
    }
    is_whole = bool(answers) and len(answers) == len(questions)
    return Reply(
        answers=answers if is_whole else None,
        request_id=text(document.get("request_id")),
        response_id=text(document.get("id")),
        model=text(document.get("model")),
        input_tokens=tokens(document.get("usage"), "input_tokens") if is_whole else None,
    )


def _parse_answer(entry: Any, question: Question) -> Answer | None:
    if not isinstance(entry, dict) or entry.get("type", question.type) != question.type:
        return None
    if question.type not in ("noul", "choice"):
        return Answer(probabilities={})
    if question.type == "noul":  # Its `value` is true or false, and names no option.
        entry = {name: part for name, part in entry.items() if name not in ("value", "choice")}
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
    is_valid = is_sound_choice(wire.choice, options, question)
    return Answer(probabilities=options, calibrated=calibrated) if is_valid else None
