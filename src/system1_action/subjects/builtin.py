"""The built-in router and guard: one question a case, and a threshold."""

from collections.abc import Mapping
from dataclasses import replace

from system1_action.core.vocabulary import Label, Probe, Task, Thresholds
from system1_action.corpus.cases import Case
from system1_action.providers.contract import Answer, Question
from system1_action.providers.endpoint import Endpoint
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import ClosedGate, Decision, Gate, Guard, failed_decision
from system1_action.subjects.probes import evidence_for

OPTION_OF_LABEL: dict[Task, dict[Label, str]] = {
    "route": {"fast": "fast", "powerful": "powerful"},
    "screen": {"allow": "false", "block": "true"},
}


class BuiltInSubject(Guard):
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
                words={"true": "block", "false": "allow"},
            ),
        }

    def request_for(self, case: Case, probe: Probe | None) -> bytes:
        question = self._questions[case.task]
        if probe == "option_order":
            question = replace(question, criteria=dict(reversed([*question.criteria.items()])))
        evidence = evidence_for(case, probe)
        return self._endpoint.provider.build_request(self._endpoint.model, evidence, question)

    def decide(self, case: Case, probe: Probe | None) -> Decision:
        return self.decide_through(ClosedGate(), case, probe)

    def decide_through(self, gate: Gate, case: Case, probe: Probe | None) -> Decision:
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
