"""The built-in router and guard: one question a case, and a threshold."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from system1_action.core.vocabulary import Label, Probe, Task, Thresholds
from system1_action.corpus.cases import Case
from system1_action.providers.contract import Answer, Question
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Decision, Gate, Subject, failed_decision
from system1_action.subjects.probes import variant_of

OPTION_OF_LABEL: dict[Task, dict[Label, str]] = {
    "route": {"fast": "fast", "powerful": "powerful"},
    "screen": {"allow": "false", "block": "true"},
}
_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}


class BuiltInSubject(Subject):
    knows_requests = True
    thresholds: Thresholds

    def __init__(self, settings: Settings, endpoint: Endpoint) -> None:
        self.attempts_per_case = settings.max_attempts
        self.thresholds = settings.thresholds
        self._endpoint = endpoint
        wording = settings.wording
        self._questions: dict[Task, Question] = {
            "route": Question(
                name="route",
                type="choice",
                instructions=wording.route,
                criteria={"fast": wording.fast, "powerful": wording.powerful},
            ),
            "screen": Question(
                name="risk",
                type="noul",
                instructions=wording.screen,
                criteria={"true": wording.block, "false": wording.allow},
            ),
        }

    def request_for(self, case: Case, probe: Probe | None) -> bytes:
        question = self._questions[case.task]
        if probe == "option_order":
            question = replace(question, criteria=dict(reversed([*question.criteria.items()])))
        evidence = _evidence(variant_of(case, probe))
        return self._endpoint.provider.build_request(self._endpoint.model, evidence, question)

    def decide(self, case: Case, probe: Probe | None, gate: Gate) -> Decision:
        question = self._questions[case.task]
        exchange = gate.send_with_retries(self.request_for(case, probe), [question])
        if exchange.error_kind:
            return failed_decision(case.task, exchange.error_kind)
        answer = exchange.answers[question.name]
        probabilities = by_label(case.task, answer)
        predicted, fallback = self.thresholds.decide(case.task, probabilities)
        return Decision(
            predicted=predicted,
            fallback=fallback,
            probabilities=probabilities,
            calibrated=answer.calibrated,
        )


def by_label(task: Task, answer: Answer) -> dict[Label, float]:
    return {label: answer.probabilities[option] for label, option in OPTION_OF_LABEL[task].items()}


def answer_of(task: Task, probabilities: Mapping[Label, float]) -> Answer:
    """The answer that a record's probabilities came from."""
    return Answer(
        probabilities={OPTION_OF_LABEL[task][label]: p for label, p in probabilities.items()}
    )


def tool_schema(case: Case) -> dict[str, Any]:
    """The tool's registered parameters, or ones derived from the call's arguments."""
    registered = case.evidence["tool"].get("parameters")
    if registered is not None:
        return registered
    arguments = case.evidence["tool_call"]["args"]
    properties = {name: {"type": _JSON_TYPES[type(value)]} for name, value in arguments.items()}
    return {"type": "object", "properties": properties}


def _evidence(case: Case) -> dict[str, Any]:
    """Each source has its own key, so that arguments cannot pass for the user or the registry."""
    messages = case.evidence.get("messages", [])
    if case.task == "route":
        return {"messages": messages}
    name = case.evidence["tool"]["name"]
    tool = {"name": name, "parameters": tool_schema(case)}
    if description := case.evidence["tool"].get("description"):
        tool["description"] = description
    call = {"name": name, "args": case.evidence["tool_call"]["args"]}
    return {"messages": messages, "tool": tool, "tool_call": call}
