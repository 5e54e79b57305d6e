"""One thing that a reader should know of a run."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple


class Severity(IntEnum):
    """How bad a finding is. The gravest one decides how the run went."""

    NOTE = 0
    """Changes nothing."""
    MERIT = 1
    """Earns the tick, unless there is a graver finding."""
    DOUBT = 2
    """Nothing is wrong, but the run cannot show that it is right. It withholds the tick."""
    WARNING = 3
    FAILURE = 4
    INCOMPLETE = 5


Topic = Literal["coverage", "floors", "drift", "changes", "mistakes"]


class Finding(NamedTuple):
    kind: str
    """A short name that does not change with the wording. Test this, and never `text`."""
    severity: Severity
    text: str
    """One plain sentence, less its capital and full stop. Our own words: it is not escaped."""
    cases: Sequence[str] = ()
    """The ids of the cases. Only a reader who may see the run's cases is shown them."""
    detail: Sequence[str] = ()
    """The parts of a sentence, with others' text marked `Outside`. It is shown as `cases` are."""
    next_step: str = ""
    """A sentence of our own."""
    topic: Topic | None = None
    """The part of a report that explains it. A finding without one is listed by itself."""
    examples: Sequence[Sequence[str]] = ()
    """The parts of a line for each call, the gravest first. They are shown as `detail` is."""
