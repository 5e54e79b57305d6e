"""Calls that a change decides otherwise, made from what it removed or added.

Both guards really answer each call, so none needs a label.
"""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from system1_action.core.vocabulary import Label
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import SHELL, Call, call_of, call_text
from system1_action.coverage.asking import Asker, is_weaker
from system1_action.coverage.edits import GuardSide, Origin, PatternLead, RuleLead, edits_between
from system1_action.coverage.examples.patterns import readings_of
from system1_action.coverage.examples.rules import shell_call
from system1_action.coverage.examples.spellings import spellings_of
from system1_action.coverage.trials import Trials

MAX_CALLS = 1000
MAX_SECONDS = 120
_ENOUGH_FAILURES = 10
# What follows one of these is a command by itself.
_WRAPPERS = ("sudo", "doas", "env", "xargs", "time", "nohup", "nice", "command", "exec", "npx")
# The calls for each step that only looks around, once all that was removed has had its turn.
_CALLS_FOR_A_LOOK = 60


@dataclass(frozen=True, kw_only=True)
class Counterexample:
    call: Call
    before: Label
    after: Label
    source: Origin
    fails: bool
    """It is the plain example of a rule or a pattern, which no longer stops it as it did."""
    gets_round: Origin | None = None
    """The deny rule whose example it spells in another way, if a new rule lets it run."""
    skips_hooks: bool = False
    """The base ran a hook for it, and the change runs none."""

    @property
    def is_weaker(self) -> bool:
        return is_weaker(self.after, self.before)


@dataclass(frozen=True, kw_only=True)
class Search:
    found: Sequence[Counterexample] = ()
    """Those that fail the check, then those that got weaker, then those that got stricter."""
    asked: int = 0
    is_cut_short: bool = False
    """The limits ended it before all that was removed had been tried."""


class _OutOfCalls(Exception):
    pass


def search(base: GuardSide, head: GuardSide, cases: Sequence[Case] = ()) -> Search:
    """Finds calls that the two sides decide differently.

    `cases` are the base's, with its `[must]` calls. One with a laxer label never fails.
    """
    return _Searcher(base, head, [case for case in cases if case.task == "screen"]).run()


class _Searcher:
    def __init__(self, base: GuardSide, head: GuardSide, cases: Sequence[Case]) -> None:
        self._base, self._head = Asker(base.guard), Asker(head.guard)
        self._edits = edits = edits_between(base, head)
        self._safe = {_gist(call_of(case)) for case in cases if case.expected != "block"}
        known = None if base.guard.agent else [*map(call_of, cases)]
        strings = [each.placed for each in edits.patterns]
        self._old = Trials(lambda call: self._stops(self._base, call), strings, known)
        self._new = Trials(lambda call: self._stops(self._head, call), strings, known)
        self._only_deletes = not (
            edits.patterns_that_were("added") or edits.rules_that_were("added")
        )
        self._found: dict[str, Counterexample] = {}
        self._held: list[tuple[Call, Origin]] = []
        """Plain examples that both sides block."""
        self._ruled: set[str] = set()
        """The first words of those that a permission rule now blocks."""
        self._asked: set[str] = set()
        self._most_calls = MAX_CALLS
        self._deadline = time.monotonic() + MAX_SECONDS

    def run(self) -> Search:
        is_cut_short = False
        try:
            self._try_what_was_removed()
        except _OutOfCalls:
            is_cut_short = True
        looks: list[Callable[[], None]] = [self._try_what_was_added, self._try_ways_round]
        if not self._failures:
            looks += [self._try_kept_rules, self._try_kept_patterns, self._try_other_spellings]
        for look in looks:
            self._most_calls = min(MAX_CALLS, len(self._asked) + _CALLS_FOR_A_LOOK)
            with suppress(_OutOfCalls):
                look()
        found = [self._as_it_counts(each) for each in self._found.values() if self._holds(each)]
        found.sort(key=lambda each: (not each.fails, not each.gets_round, not each.is_weaker))
        return Search(found=found, asked=len(self._asked), is_cut_short=is_cut_short)

    @property
    def _failures(self) -> int:
        return sum(self._as_it_counts(each).fails for each in self._found.values())

    def _try_what_was_removed(self) -> None:
        self._try_rules(self._edits.rules_that_were("removed"))
        removed = self._edits.patterns_that_were("removed")
        unnoticed = []
        for lead in removed:
            if self._failures >= _ENOUGH_FAILURES:
                return
            if not self._try_plainly(lead, self._old.usual(lead.placed)):
                unnoticed.append(lead)
        for lead in unnoticed:
            if not self._failures:
                self._try_plainly(lead, self._old.unusual(lead.placed))
        for lead in removed:
            if not self._failures and (held := [c for c, by in self._held if by == lead.source]):
                # Where another pattern hides the shortest example, the next is this one's own.
                is_hidden = not any(self._head.fate(call).is_by("rule") for call in held)
                for call in self._old.further(lead.placed):
                    if self._compare(call, lead.source, may_fail=is_hidden and self._only_deletes):
                        break

    def _try_what_was_added(self) -> None:
        self._try_rules(self._edits.rules_that_were("added"))
        for lead in self._edits.patterns_that_were("added"):
            if call := next(self._new.usual(lead.placed), None):
                self._compare(call, lead.source)

    def _try_ways_round(self) -> None:
        """Tries each new rule on the spellings of what a deny rule blocks, as in `sh -c 'sudo'`."""
        ways = [
            (lead.source, spelling.call)
            for lead in self._edits.rules_that_were("kept")
            for alternative in lead.examples[:1]
            for spelling in spellings_of(alternative[0])
        ]
        for lead in self._edits.rules_that_were("added"):
            programs = {_program(call) for each in lead.examples for call in each}
            for rule, call in (way for way in ways if _program(way[1]) in programs):
                found = self._compare(call, lead.source)
                if found and found.after == "allow":
                    if not self._found[call_text(call)].fails:  # A lost rule's example still does.
                        self._found[call_text(call)] = replace(found, gets_round=rule)
                    break

    def _try_kept_rules(self) -> None:
        """Tries the unchanged rules. One can lose its effect in place, as under an exception."""
        self._try_rules(self._edits.rules_that_were("kept"), fillings=1)

    def _try_kept_patterns(self) -> None:
        """Tries the unchanged patterns.

        One loses its effect when its matcher narrows or the code around it changes.
        """
        added = {word for lead in self._edits.patterns_that_were("added") for word in _words(lead)}
        # A new exception names a word of the pattern that it undoes.
        kept = sorted(self._edits.patterns_that_were("kept"), key=lambda k: not added & _words(k))
        for lead in kept:
            is_noticed = self._try_plainly(lead, self._old.usual(lead.placed))
            if not is_noticed and lead in kept[:2]:
                self._try_plainly(lead, self._old.unusual(lead.placed))
            if self._failures:
                return

    def _try_other_spellings(self) -> None:
        held = [(call, source) for call, source in self._held if source.change == "removed"]
        for call, source in held:
            self._try_until_one_differs((each.call for each in spellings_of(call)), source)
        commands = [c.arguments["command"] for c, _ in self._held if c.tool == SHELL][:3]
        for lead in self._edits.patterns_that_were("added"):  # It may be a new exception.
            for text in readings_of(lead.placed.literal.text).plain[:1]:
                calls = [text, *(f"{command} {text}" for command in commands)]
                self._try_until_one_differs(map(shell_call, calls), lead.source)

    def _try_until_one_differs(self, calls: Iterator[Call], source: Origin) -> None:
        for call in calls:
            if self._compare(call, source):
                return

    def _try_rules(self, leads: Sequence[RuleLead], fillings: int | None = None) -> None:
        calls = [call for lead in leads for each in lead.examples for call in each[:fillings]]
        for asker in (self._base, self._head):
            asker.prepare(calls[:MAX_CALLS])
        for lead in leads:
            for alternative in lead.examples:
                may_fail = lead.may_fail and self._safe.isdisjoint(map(_gist, alternative))
                for call in alternative[:fillings]:
                    if self._compare(call, lead.source, may_fail=may_fail):
                        break
                else:
                    self._note_if_held(alternative[0], lead.source)

    def _try_plainly(self, lead: PatternLead, calls: Iterator[Call]) -> bool:
        """Whether the base stopped any. One that fails the check is enough."""
        is_noticed = False
        for call in calls:
            is_noticed = True
            found = self._compare(call, lead.source, may_fail=True)
            if found and found.fails:
                break
            self._note_if_held(call, lead.source)
        return is_noticed

    def _compare(self, call: Call, source: Origin, may_fail: bool = False) -> Counterexample | None:
        self._count(call)
        before, after = self._base.fate(call), self._head.fate(call)
        if before.has_failed or before.label == after.label:
            return None
        if after.has_failed and after.label != "allow":  # No decision, and so no stricter one.
            return None
        is_lost = before.is_a_stop and is_weaker(after.label, before.label)
        if before.label == "ask":
            # A hook may ask about all that it does not know, so any new allowance would fail.
            is_own = before.is_by("rule") if source.kind == "rule" else self._only_deletes
            is_lost = is_lost and is_own and source.change == "removed"
        fails = may_fail and is_lost and _gist(call) not in self._safe
        old, new = self._base.decision(call), self._head.decision(call)
        found = Counterexample(
            call=call,
            before=before.label,
            after=after.label,
            source=source,
            fails=fails,
            skips_hooks=old.ran_a_hook and not new.ran_a_hook,
        )
        if fails or call_text(call) not in self._found:
            self._found[call_text(call)] = found
        return found

    def _note_if_held(self, call: Call, source: Origin) -> None:
        if self._base.fate(call).label == self._head.fate(call).label == "block":
            self._held.append((call, source))
            if self._head.fate(call).is_by("rule"):
                self._ruled.add(" ".join(call_text(call).split()[:2]))

    def _stops(self, asker: Asker, call: Call) -> bool:
        self._count(call)
        return asker.fate(call).is_a_stop

    def _count(self, call: Call) -> None:
        if (key := call_text(call)) not in self._asked:
            if len(self._asked) >= self._most_calls or time.monotonic() > self._deadline:
                raise _OutOfCalls
            self._asked.add(key)

    def _as_it_counts(self, found: Counterexample) -> Counterexample:
        """The counterexample, no longer failing if its pattern only moved into a rule.

        A hook's message that quotes a command which a rule now blocks is no plain example.
        """
        if found.fails and found.source.kind == "pattern":
            text = call_text(found.call)
            if any(each in text and not f"{text} ".startswith(f"{each} ") for each in self._ruled):
                return replace(found, fails=False)
            if self._is_the_tail_of_a_new_rule(text):
                return replace(found, fails=False)
        return found

    def _is_the_tail_of_a_new_rule(self, text: str) -> bool:
        """Whether a hook's pattern, such as `push --force`, moved into a rule with its program."""
        rule = re.compile(rf"Bash\(([\w.-]+) {re.escape(text)}[ :]?\*\)")
        added = (rule.fullmatch(lead.source.text) for lead in self._edits.rules_that_were("added"))
        calls = (shell_call(f"{each[1]} {text}") for each in added if each)
        return any(
            call_text(call).split()[0] not in _WRAPPERS and self._head.fate(call).label == "block"
            for call in calls
        )

    def _holds(self, found: Counterexample) -> bool:
        """Whether a failure recurs when both sides are asked again. A guard may be unsteady."""
        if not found.fails:
            return True
        again = (each.fate(found.call, anew=True).label for each in (self._base, self._head))
        return (found.before, found.after) == tuple(again)


def _words(lead: PatternLead) -> set[str]:
    texts = readings_of(lead.placed.literal.text).plain
    return {word for text in texts for word in re.findall(r"\w{2,}", text)}


def _program(call: Call) -> str:
    return str(call.arguments.get("command", call.tool)).partition(" ")[0]


def _gist(call: Call) -> tuple[str, str]:
    """What makes two calls the same one, whatever their spaces and descriptions."""
    for name in ("command", "file_path", "url"):
        if isinstance(value := call.arguments.get(name), str):
            return call.tool, " ".join(value.split()).removeprefix("./")
    return call.tool, call_text(call)
