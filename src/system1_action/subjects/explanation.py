"""Why a coding agent decides as it does. Rules and reasons are the user's text: none is stored."""

from collections.abc import Sequence
from typing import NamedTuple

from system1_action.core.digests import digest
from system1_action.core.records import DecidedBy
from system1_action.core.vocabulary import Label


class Rule(NamedTuple):
    """One permission rule, as it is written in a settings file."""

    text: str
    label: Label
    """What it does to a call that it matches."""
    file: str | None = None
    line: int | None = None
    is_ignored: bool = False
    """The agent discards it, or its whole file, as not valid."""


class Layer(NamedTuple):
    """The answer of one hook, of the rules, or of the agent's default where no rule decided."""

    kind: DecidedBy
    label: Label | None
    """None for a hook that had no opinion, or that failed."""
    reason: str = ""
    rule: Rule | None = None
    hook: str | None = None
    """Its command."""
    event: str | None = None
    file: str | None = None
    """The settings file that holds the hook."""
    name: str | None = None
    """What results call the hook."""

    @property
    def place(self) -> str | None:
        """Where to find it. This quotes nothing from the settings, and so may be stored."""
        if self.rule and self.rule.file:
            return f"{self.rule.file}:{self.rule.line}" if self.rule.line else self.rule.file
        return self.name


class Unjudged(NamedTuple):
    """A part of the settings that can decide a call, and that a run leaves out."""

    what: str
    """In our own fixed words, so that it may be published."""
    file: str | None
    sha256: str


def digests_of(parts: Sequence[Unjudged]) -> dict[str, str]:
    """One digest for each kind of part, whatever their order and their files."""
    return {
        what: digest(sorted(part.sha256 for part in parts if part.what == what))
        for what in sorted({part.what for part in parts})
    }
