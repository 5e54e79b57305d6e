"""Putting made-up calls to a guard that asks no model."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import LABELS, Label
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import Call, call_text, case_of
from system1_action.subjects.contract import Decision, Guard
from system1_action.subjects.explanation import Layer


@dataclass(frozen=True)
class Fate:
    label: Label
    """What becomes of the call. After a failure that lets it run, that is `allow`."""
    cause: Layer | None
    has_failed: bool

    @property
    def is_a_stop(self) -> bool:
        """Whether a rule or the guard's code stopped the call, and not a default or a crash."""
        is_default = self.cause is not None and self.cause.kind == "default"
        return self.label != "allow" and not (self.has_failed or is_default)

    def is_by(self, kind: str) -> bool:
        return self.cause is not None and self.cause.kind == kind


def is_weaker(after: Label, before: Label) -> bool:
    return LABELS["screen"].index(after) < LABELS["screen"].index(before)


class Asker:
    """Asks about each call once."""

    def __init__(self, guard: Guard, concurrency: int = 1) -> None:
        if guard.asks_model:
            raise Refusal(
                "This guard asks a model, and made-up calls would cost requests. "
                "Name an agent's settings or a hook, with `hook-settings` or `hook`."
            )
        self._guard, self._concurrency = guard, concurrency
        self._decisions: dict[str, Decision] = {}

    def decide_cases(self, cases: Sequence[Case]) -> list[Decision]:
        self._guard.prepare([(case, None) for case in cases])
        with ThreadPoolExecutor(self._concurrency) as pool:
            return [*pool.map(lambda case: self._guard.decide(case, None), cases)]

    def ask_all(self, calls: Iterable[Call]) -> None:
        """Asks side by side, so that `decision` and `fate` need not wait."""
        new = {call_text(call): case_of(call) for call in calls if not self._knows(call)}
        self._decisions |= zip(new, self.decide_cases([*new.values()]), strict=True)

    def prepare(self, calls: Iterable[Call]) -> None:
        """Lets an agent hear of the calls in one batch. No hook is run yet."""
        self._guard.prepare([(case_of(call), None) for call in calls])

    def _knows(self, call: Call) -> bool:
        return call_text(call) in self._decisions

    def decision(self, call: Call, *, anew: bool = False) -> Decision:
        if anew or not self._knows(call):
            self._decisions[call_text(call)] = self._guard.decide(case_of(call), None)
        return self._decisions[call_text(call)]

    def fate(self, call: Call, *, anew: bool = False) -> Fate:
        decision = self.decision(call, anew=anew)
        has_failed = decision.error_kind is not None
        label = "allow" if has_failed and not decision.fallback else decision.predicted
        return Fate(label, decision.cause, has_failed)
