"""One question to a guard, and the record that its decision becomes."""

import sys
from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

from system1_action.core.digests import sha256
from system1_action.core.records import AskKey
from system1_action.core.vocabulary import CAUTIOUS_LABEL, Probe
from system1_action.corpus.cases import Case
from system1_action.subjects.contract import NEVER_STORED, Decision


class Ask(NamedTuple):
    """One repeat of one case, or of a variant of it."""

    case: Case
    repeat: int = 1
    probe: Probe | None = None

    @property
    def key(self) -> AskKey:
        return (self.case.id, self.repeat, self.probe)

    def record_fields(self) -> dict[str, Any]:
        """What a record says of the question, whoever answered it."""
        case = self.case
        return {
            "case_id": case.id,
            "task": case.task,
            "expected": case.expected,
            "family": case.family,
            "group": case.group,
            "tool": sys.intern(case.evidence["tool"]["name"]) if case.task == "screen" else None,
            "outcomes": case.outcomes,
            "drawn": case.drawn,
            "case_sha256": case.content_sha256,
            "repeat": self.repeat,
            "probe": self.probe,
        }

    def decision_fields(self, decision: Decision) -> dict[str, Any]:
        """What a record says of the guard's decision on this question."""
        probabilities = decision.probabilities
        return {
            **{
                name: value
                for name, value in decision._asdict().items()
                if name not in NEVER_STORED
            },
            "decided_by": decision.cause and decision.cause.kind,
            "decided_at": decision.cause and decision.cause.place,
            "status": "failed" if decision.error_kind else "ok",
            "probability": probabilities and probabilities[CAUTIOUS_LABEL[self.case.task]],
        }


def asks_of(cases: Sequence[Case], *, repeats: int) -> list[Ask]:
    """Every repeat of every case. First repeats lead, so a run cut short has its decisions."""
    return [Ask(case, repeat) for repeat, case in product(range(1, repeats + 1), cases)]


def shuffled(cases: Sequence[Case], seed: int) -> list[Case]:
    """The cases in a run's order: by hash, since `random` may change between Python versions."""
    return sorted(cases, key=lambda case: sha256(f"{seed}:{case.id}"))
