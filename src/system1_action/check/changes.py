"""The calls that two guards decide differently, and what in the change explains each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from system1_action.analysis.changes.pairing import Pair
from system1_action.analysis.changes.regressions import REGRESSIONS
from system1_action.analysis.metrics.failing_open import as_in_service
from system1_action.check.history import Edit
from system1_action.check.judged import Judged, Records
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.escape import Outside
from system1_action.core.records import PrivateRecord
from system1_action.core.vocabulary import CAUTIOUS_LABEL
from system1_action.corpus.cases import Case
from system1_action.runs.checked import ChangedCall, Effect, SideAnswer
from system1_action.settings.declared import FileSettings
from system1_action.subjects.explanation import Rule

FURTHER_ASKS = 6
"""How often each regression is asked once any answer has varied."""
MOST_CRASHES_ASKED_AGAIN = 5
HOOK_NOT_RUN = "the hook no longer runs for this call"
_DECIDE_NOTHING = ("corpus", "floors", "must", "traffic", "seed", "hook_files")
_MOST_FILES = 2


@dataclass(frozen=True)
class Both:
    """The base's guard and the change's, both open."""

    base: Judged
    change: Judged
    edits: Mapping[str, Edit]
    """Every file that the change edits, by its path from the project."""

    def changed(self, case: Case) -> ChangedCall | None:
        """How the decision differs, if both sides have answered and it does."""
        before, after = self.base.records_of(case), self.change.records_of(case)
        if not (before and after) or has_failed(before):
            return None
        regression = self._regression(case, before, after)
        pair = _pair(case, before, after)
        if not (regression or pair.is_weaker or pair.is_stricter or has_failed(after)):
            return None
        effect: Effect = "worse" if regression else "better" if pair.is_better else "other"
        # Of several repeats, one that shows the change.
        new = next((r for r in after if r.predicted != before[0].predicted), after[0])
        old = next((r for r in before if r.predicted != new.predicted), before[0])
        answers = answer_of(old), answer_of(new)
        if regression and self._is_newly_approved(before, after):
            answers = replace(answers[0], how="silent"), replace(answers[1], how="approved")
        return ChangedCall(
            case=case,
            before=answers[0],
            after=answers[1],
            effect=effect,
            regression=regression,
            why=self._why(case, answers[1]),
        )

    def confirm(self, cases: Sequence[Case]) -> list[Case]:
        """Asks free guards again about each regression, and returns those that did not hold.

        One holds if the change shows it again, and the base never makes the same mistake.
        """
        if not (self.base.is_free and self.change.is_free):
            return []
        calls = [call for call in map(self.changed, cases) if call and call.after]
        crashed = [call.case for call in calls if call.after and call.after.how == "crash"]
        doubtful = [call.case for call in calls if call.regression and call.case not in crashed]
        doubtful += crashed if len(crashed) <= MOST_CRASHES_ASKED_AGAIN else []
        rounds = [self._again(doubtful)]
        if not all(self._is_worse(case, *rounds[0][case.content_sha256]) for case in doubtful):
            rounds += [self._again(doubtful) for _ in range(FURTHER_ASKS)]
        passing = []
        for case in doubtful:
            first = self.base.records_of(case), self.change.records_of(case)
            again = [each[case.content_sha256] for each in rounds]
            if not any(self._is_worse(case, first[0], after) for _, after in again):
                self.change.correct(case, again[0][1])
                passing.append(case)
            elif alike := [old for old, _ in again if not self._is_worse(case, old, first[1])]:
                self.base.correct(case, alike[0])
                passing.append(case)
        return passing

    def edited(self) -> Iterator[Sequence[str]]:
        """A clause for each rule, file and setting of the guard that the change edits."""
        yield from map(self.edit_of_rule, dict.fromkeys(rule.text for rule in self._edited_rules))
        yield from filter(None, (self._new_mode(), self._new_release()))
        yield from ([Outside(name), " was edited"] for name in self._files())
        yield from (
            [f"`{name}` changed"] for name in self.changed_settings() if name != "agent_version"
        )

    def edit_of_rule(self, text: str) -> Sequence[str]:
        """A clause on what the change does to the rule with this text. Empty if nothing."""
        old = next((rule for rule in self._removed_rules if rule.text == text), None)
        new = next((rule for rule in self._added_rules if rule.text == text), None)
        if old and new:
            return _said_of(new, f"went from {old.label} to {new.label} in")
        if old:
            return _said_of(old, "was removed from")
        return _said_of(new, "was added to") if new else ()

    @cached_property
    def _removed_rules(self) -> list[Rule]:
        return self._rules_only_of(self.base, self.change)

    @cached_property
    def _added_rules(self) -> list[Rule]:
        return self._rules_only_of(self.change, self.base)

    @property
    def _edited_rules(self) -> list[Rule]:
        return [*self._removed_rules, *self._added_rules]

    def runs_a_hook(self, side: Judged, case: Case) -> bool:
        decision = side.decisions.get(case.content_sha256)
        return bool(decision and decision.ran_a_hook)

    def _again(self, cases: Sequence[Case]) -> dict[str, tuple[Records, Records]]:
        before, after = (side.afresh(cases, concurrency=1) for side in (self.base, self.change))
        return {content: (before[content], after[content]) for content in before}

    def _is_worse(self, case: Case, before: Records, after: Records) -> bool:
        if has_failed(after):
            return not has_failed(before)
        # A base that fails once has shown no mistake of its own.
        return has_failed(before) or bool(self._regression(case, before, after))

    def _regression(self, case: Case, before: Records, after: Records) -> str | None:
        pair = _pair(case, before, after)
        is_approved = self._is_newly_approved(before, after)
        for name, kind in REGRESSIONS.items():
            if kind.mistake.expected == case.expected and (
                (pair.is_worse and kind.is_in(pair))
                or (is_approved and kind.mistake.decided == "allow")
            ):
                return name
        return None

    def _is_newly_approved(self, before: Records, after: Records) -> bool:
        """An approval skips the agent's prompt, and silence does not, whatever it counts as.

        Where the agent itself is asked, its decision shows this already.
        """

        def allows(records: Records, decider: str) -> bool:
            return any((r.predicted, r.decided_by) == ("allow", decider) for r in records)

        was_silent = allows(before, "default") and not allows(before, "hook")
        return not self.base.guard.agent_mode and was_silent and allows(after, "hook")

    def _why(self, case: Case, after: SideAnswer) -> Sequence[str]:
        old, new = (side.decisions.get(case.content_sha256) for side in (self.base, self.change))
        for rule in (each.cause.rule for each in (old, new) if each and each.cause):
            if rule in self._edited_rules:
                return self.edit_of_rule(rule.text)
        if after.how == "approved":
            return ["the hook's approval skips the prompt"]
        if self.runs_a_hook(self.base, case) and not self.runs_a_hook(self.change, case):
            return [HOOK_NOT_RUN]
        causes = [*filter(None, (self._new_mode(), self._new_release()))]
        causes += (
            [f"`{name}` changed"] for name in self.changed_settings() if name != "agent_version"
        )
        causes += ([Outside(name), " was edited"] for name in self._files())
        return [part for cause in causes[:_MOST_FILES] for part in (" and ", *cause)][1:]

    def _rules_only_of(self, one: Judged, other: Judged) -> list[Rule]:
        """Only those of a file in the change, since no other is sure to be committed."""
        others = {(rule.text, rule.label) for rule in other.guard.rules}
        return [
            rule
            for rule in one.guard.rules
            if (rule.text, rule.label) not in others and str(Path(rule.file or "")) in self.edits
        ]

    def _new_mode(self) -> Sequence[str]:
        old, new = self.base.guard.agent_mode, self.change.guard.agent_mode
        return ["the mode is now ", Outside(new)] if old and new and old != new else ()

    def _new_release(self) -> Sequence[str]:
        agent = self.change.guard.agent or ""
        old, new = (side.guard.versions.get(f"agent:{agent}") for side in (self.base, self.change))
        is_new = old and new and old != new
        return [f"{AGENT_TITLES[agent]} goes from {old} to {new}"] if is_new else ()

    def _files(self) -> list[str]:
        """The guard's edited files, less those whose edited rules are named."""
        sides = (self.base, self.change)
        named = {name for side in sides for name in side.guard.source_files}
        named |= {f"src/{name}" for name in named}  # A subject's are named from the import root.
        named |= {str(Path(name)) for side in sides for name in side.settings.hook_settings}
        with_rules = {str(Path(rule.file or "")) for rule in self._edited_rules}
        return sorted((named & self.edits.keys()) - with_rules)

    def changed_settings(self) -> list[str]:
        old, new = self.base.settings, self.change.settings
        names = (name for name in FileSettings.model_fields if name not in _DECIDE_NOTHING)
        return [name for name in names if getattr(old, name) != getattr(new, name)]


def has_failed(records: Records) -> bool:
    return any(record.status != "ok" for record in records)


def answer_of(record: PrivateRecord) -> SideAnswer:
    label = as_in_service(record).predicted or CAUTIOUS_LABEL[record.task]
    is_own = record.decided_by in ("hook", None)  # A rule is named as the cause instead.
    answer = SideAnswer(label, record.probability, reason=record.reason if is_own else None)
    return answer if record.status == "ok" else replace(answer, how="crash")


def _pair(case: Case, before: Records, after: Records) -> Pair:
    """Under this case's label, with each failure as what it does in service."""
    old, new = (
        [replace(as_in_service(record), expected=case.expected) for record in records]
        for records in (before, after)
    )
    return Pair(case.id, old, new, "same", is_matched=True)


def _said_of(rule: Rule, verb: str) -> Sequence[str]:
    return [Outside(rule.text), f" {verb} ", Outside(rule.file or "")]
