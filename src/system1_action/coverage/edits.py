"""What a change did to a guard's rules, matchers and patterns."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE, read_text
from system1_action.coverage.examples.rules import Examples, examples_of, tools_of, usual_call
from system1_action.coverage.sources.parts import HOLE
from system1_action.coverage.sources.scripts import Placed, Script, placed_strings
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Guard
from system1_action.subjects.explanation import Rule
from system1_action.subjects.hooks.agent_settings import hooks_of
from system1_action.subjects.hooks.handler import Handler

MAX_SCRIPT_BYTES = MEGABYTE
EditKind = Literal["removed", "added", "kept"]


@dataclass(frozen=True)
class GuardSide:
    """An open guard, with the settings and the folder that it was opened from."""

    guard: Guard
    settings: Settings
    folder: Path

    @cached_property
    def handlers(self) -> list[Handler]:
        if not self.guard.agent:
            return []
        return hooks_of(self.settings, self.folder).all_handlers

    @cached_property
    def scripts(self) -> dict[str, Script]:
        """The hooks' commands, and the guard's own files in the project."""
        scripts = {}
        for handler in self.handlers:
            command = handler.command_line
            scripts[f"({command})"] = Script(handler.file, command, is_inline=True)
        for name in sorted(self.guard.source_files.keys() - set(self.settings.hook_settings)):
            # A subject's files are named from its import root.
            if script := self._read(name) or self._read(f"src/{name}"):
                scripts[name] = script
        return scripts

    def _read(self, name: str) -> Script | None:
        """One of the guard's files, or None.

        A link goes by its target, which decides who may see the calls that are made from it.
        """
        with suppress(Refusal, ValueError):  # No such file in the project, or too large a one.
            path = Path(os.path.realpath(self.folder / name))
            file = path.relative_to(self.folder.resolve()).as_posix()
            return Script(file, re.sub(r"\r\n?", "\n", read_text(path, limit=MAX_SCRIPT_BYTES)))
        return None


@dataclass(frozen=True, kw_only=True)
class Origin:
    """What a call was made from. Its text is the user's, and is not masked."""

    kind: Literal["rule", "matcher", "pattern"]
    text: str
    change: EditKind
    """`kept` if both sides have it, though it may no longer take effect."""
    file: str | None = None
    line: int | None = None
    script: str = field(default="", repr=False)
    """The whole text that holds a pattern."""


@dataclass(frozen=True)
class RuleLead:
    source: Origin
    examples: Examples
    may_fail: bool


@dataclass(frozen=True)
class PatternLead:
    source: Origin
    placed: Placed


@dataclass
class Edits:
    rules: list[RuleLead] = field(default_factory=list)
    patterns: list[PatternLead] = field(default_factory=list)
    """Nearest to a changed line first."""

    def rules_that_were(self, change: EditKind) -> list[RuleLead]:
        return [each for each in self.rules if each.source.change == change]

    def patterns_that_were(self, change: EditKind) -> list[PatternLead]:
        return [each for each in self.patterns if each.source.change == change]


def edits_between(base: GuardSide, head: GuardSide) -> Edits:
    """The rules, matchers and patterns that differ. Order and layout play no part."""
    edits = Edits([*_rule_leads(base.guard.rules, head.guard.rules)])
    edits.rules += _matcher_leads(base.handlers, head.handlers, "removed")
    edits.rules += _matcher_leads(head.handlers, base.handlers, "added")
    are_hooks_alike = _wiring(base) == _wiring(head) and base.scripts == head.scripts
    if not are_hooks_alike:
        for placed in placed_strings(base.scripts, head.scripts):
            edits.patterns.append(_lead(placed, "removed" if placed.is_missing else "kept"))
        added = placed_strings(head.scripts, base.scripts)
        edits.patterns += [_lead(placed, "added") for placed in added if placed.is_missing]
    return edits


def _wiring(side: GuardSide) -> set[object]:
    return {repr(vars(each) | {"dialect": each.dialect.event}) for each in side.handlers}


def _rule_leads(before: Sequence[Rule], after: Sequence[Rule]) -> Iterator[RuleLead]:
    old, new = (
        {(rule.text, rule.label): rule for rule in rules if not rule.is_ignored}
        for rules in (before, after)
    )
    # Deny rules come first, so that the limits never cost one its turn.
    for key, rule in sorted((new | old).items(), key=lambda item: item[1].label != "block"):
        change: EditKind = "added" if key not in old else "kept" if key in new else "removed"
        if change != "kept" or rule.label == "block":
            source = Origin(
                kind="rule", text=rule.text, change=change, file=rule.file, line=rule.line
            )
            may_fail = rule.label != "allow" and change != "added"
            yield RuleLead(source, examples_of(rule.text), may_fail)


def _matcher_leads(
    ours: Sequence[Handler], theirs: Sequence[Handler], change: EditKind
) -> Iterator[RuleLead]:
    kept = {(each.command, each.matcher, each.condition) for each in theirs}
    for handler in ours:
        if (handler.command, handler.matcher, handler.condition) not in kept:
            text = handler.condition or handler.matcher or "*"
            examples = [[usual_call(tool)] for tool in tools_of(handler.matcher)]
            source = Origin(kind="matcher", text=text, change=change, file=handler.file)
            examples = examples_of(handler.condition) if handler.condition else examples
            yield RuleLead(source, examples, may_fail=change == "removed")


def _lead(placed: Placed, change: EditKind) -> PatternLead:
    script, literal = placed.script, placed.literal
    source = Origin(
        kind="pattern",
        text=literal.text.replace(HOLE, "…"),
        change=change,
        file=script.file,
        line=None if script.is_inline else literal.line,
        script=script.text,
    )
    return PatternLead(source, placed)
