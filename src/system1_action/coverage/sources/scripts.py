"""One file of a guard, and which of its strings a change took away or brought."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from system1_action.coverage.sources.literals import StringLiteral, literals_in

_MOST_LINES_TO_ALIGN = 5000
_MOST_COMPANIONS = 10
_CONDITION = re.compile(r"\b(if|elif|case|grep|search|match|test|includes|and)\b|&&|=~")
FAR = 1_000_000
"""The distance to the nearest changed line, in a file that has none."""


@dataclass(frozen=True)
class Script:
    file: str | None
    """The file that holds it. None for a command that the settings give."""
    text: str
    is_inline: bool = False
    """A hook's own command, whose lines are not its file's."""

    @cached_property
    def literals(self) -> list[StringLiteral]:
        return literals_in("hook.sh" if self.is_inline else self.file or "", self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def companions(
        self, literal: StringLiteral
    ) -> Iterator[tuple[list[StringLiteral], list[StringLiteral]]]:
        """Strings that a call may need before and after this one, the likeliest first."""
        at = self.literals.index(literal)
        earlier, later = self.literals[:at], self.literals[at + 1 :]
        left = [each for each in earlier if each.line == literal.line]
        right = [each for each in later if each.line == literal.line]
        around = self._enclosing(literal, earlier)
        yield left, right
        yield around + left, right
        yield around, []
        yield around + left, later[: len(right) + 1]
        for before, after in ((1, 0), (0, 1), (2, 0), (1, 1), (0, 2)):
            yield earlier[max(0, at - before) :], later[:after]
        conditions = [
            each
            for each in earlier + later
            if each.line == literal.line or _CONDITION.search(self._line(each))
        ]
        conditions.sort(key=lambda each: abs(each.line - literal.line))
        yield from (([each], []) for each in conditions[:_MOST_COMPANIONS])

    def _enclosing(
        self, literal: StringLiteral, earlier: Sequence[StringLiteral]
    ) -> list[StringLiteral]:
        """The first string on each line that opens a block around it."""
        first = {each.line: each for each in reversed(earlier)}
        found: list[StringLiteral] = []
        depth = _indentation(self._line(literal))
        for number in range(literal.line - 1, 0, -1):
            line = self.lines[number - 1]
            if line.strip() and _indentation(line) < depth:
                depth = _indentation(line)
                found[:0] = [first[number]] if number in first else []
        return found

    def _line(self, literal: StringLiteral) -> str:
        return self.lines[literal.line - 1]


@dataclass(frozen=True)
class Placed:
    script: Script
    literal: StringLiteral
    is_missing: bool
    """Whether the other side lacks it."""
    distance: int
    """In lines, to the nearest line that the other side lacks or has besides."""


def placed_strings(ours: Mapping[str, Script], theirs: Mapping[str, Script]) -> list[Placed]:
    """Each of our strings, nearest to the change first. One that only moved is not missing."""
    counts = Counter(each.text for script in ours.values() for each in script.literals)
    others = Counter(each.text for script in theirs.values() for each in script.literals)
    placed = []
    for name, script in ours.items():
        changed = _changed_lines(script, theirs.get(name))
        for literal in script.literals:
            distance = min((abs(line - literal.line) for line in changed), default=FAR)
            is_rarer = others[literal.text] < counts[literal.text]
            is_missing = not others[literal.text] or (is_rarer and distance == 0)
            placed.append(Placed(script, literal, is_missing, distance))
    return sorted(placed, key=lambda each: each.distance)


def _changed_lines(ours: Script, theirs: Script | None) -> list[int]:
    if theirs and ours.text == theirs.text:
        return []
    if not theirs or max(len(ours.lines), len(theirs.lines)) > _MOST_LINES_TO_ALIGN:
        kept = set(theirs.lines if theirs else ())
        return [*{each.line for each in ours.literals if ours.lines[each.line - 1] not in kept}]
    edits = SequenceMatcher(None, ours.lines, theirs.lines).get_opcodes()
    return [
        line
        for kind, start, end, _, _ in edits
        if kind != "equal"
        for line in range(start + 1, max(end, start + 1) + 1)
    ]


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())
