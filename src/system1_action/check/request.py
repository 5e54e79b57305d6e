"""What the command and the action each hand to the check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from system1_action.check.sides import Sides
from system1_action.paid.reuse import AnswerSource
from system1_action.paid.setup import Setup
from system1_action.runs.checked import Acceptance, Readers
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import SubjectHost


@dataclass(frozen=True, kw_only=True)
class Request:
    sides: Sides
    base_name: str | None
    """The base's branch, as the reader knows it."""
    base_commit: str | None
    flags: Mapping[str, Any]
    """They apply to both sides."""
    readers: Readers
    host: Callable[[Settings, Path], SubjectHost]
    """Readies a folder for a guard of the user's own, and installs what it can."""
    answers: Callable[[Setup], Sequence[AnswerSource]]
    """The stored answers. Both sides must get the same answer to the same request."""
    advice_for_change: str
    advice_for_base: str
    """These two say how to get a side's missing answers, each in a sentence without its stop."""
    installs_python_packages: bool = False
    """Whether `host` gives each side its own."""
    acceptance: Acceptance | None = None
