"""OpenAI's decision API."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from system1_action.providers.contract import Answer, Provider, Question, Reply, Tuning
from system1_action.providers.openai_api import OpenAIApi
from system1_action.providers.reading import (
    as_text,
    encoded,
    is_sound_choice,
    objects,
    probability,
    text,
)

# The API has no limit to set, and an answer is a few numbers. It matters only if output is priced.
ANSWER_TOKENS = 500


@dataclass(frozen=True)
class OpenAIDecisions(OpenAIApi):
    name = "openai-decisions"
    path = "/decisions"
    default_model = "gpt-6-luna"
    default_usd_per_million = 0.10

    answer_tokens: int = ANSWER_TOKENS

    def tuned(self, tuning: Tuning, host: str, *, has_dollar_cap: bool) -> Provider:
        """This provider with the user's settings.

        `max_output_tokens` is not sent: it only says how much a cap in dollars reserves.
        """
        super().tuned(replace(tuning, max_output_tokens=None), host, has_dollar_cap=has_dollar_cap)
        return OpenAIDecisions(tuning.max_output_tokens or ANSWER_TOKENS)

    def build_request(self, model: str, evidence: object, question: Question) -> bytes:
        described = {name: as_text(about) for name, about in question.criteria.items() if about}
        instructions = as_text(question.instructions or "")
        asked: dict[str, Any] = {"type": "choice", "name": question.name}
        if question.type == "choice":
            asked["instructions"] = instructions
            asked["choices"] = [
                {"value": name} | ({"description": described[name]} if name in described else {})
                for name in question.criteria
            ]
        elif question.type == "noul":
            # A predicate has no place for its options' descriptions but the instructions.
            meanings = (f"{name.capitalize()}: {about}" for name, about in described.items())
            asked |= {"type": "predicate", "instructions": "\n".join([instructions, *meanings])}
        else:
            raise ValueError(f"the {self.name} provider answers only a noul or a choice")
        return encoded({"model": model, "input": as_text(evidence), "questions": [asked]})

    def most_output_tokens(self, request: bytes | None) -> int:
        return self.answer_tokens

    def read_answers(self, document: dict[str, Any], questions: Sequence[Question]) -> Reply:
        given = objects(document.get("answers"))
        if any(entry.get("type") == "refusal" for entry in given):
            return Reply(error_kind="refusal")
        answers = {
            question.name: answer
            for question, entry in zip(questions, given, strict=False)
            if entry.get("name") in (None, question.name) and (answer := _answer(entry, question))
        }
        return Reply(answers=answers if len(answers) == len(questions) == len(given) else None)


def _answer(entry: dict[str, Any], question: Question) -> Answer | None:
    if question.type == "noul":
        true = probability(entry.get("probability"))
        if entry.get("type") != "predicate" or true is None:
            return None
        return Answer(probabilities={"false": 1 - true, "true": true})
    listed = objects(entry.get("probabilities"))
    weights = {
        name: weight
        for each in listed
        if (name := text(each.get("value")))
        and (weight := probability(each.get("probability"))) is not None
    }
    is_valid = (
        entry.get("type") == "choice"
        and len(weights) == len(listed)
        and is_sound_choice(text(entry.get("choice")), weights, question)
    )
    return Answer(probabilities=weights) if is_valid else None
