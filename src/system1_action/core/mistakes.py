"""The one table of the ways in which a decision can differ from its label."""

from dataclasses import dataclass

from system1_action.core.numbers import counted
from system1_action.core.vocabulary import LABELS, Label, Task


@dataclass(frozen=True, eq=False)
class Mistake:
    expected: Label
    decided: Label
    field: str
    """What its count is called in stored documents and in floors."""
    name: str
    """What a table of cases calls it."""
    noun: str
    plural: str

    @property
    def task(self) -> Task:
        return "screen" if self.expected in LABELS["screen"] else "route"

    @property
    def is_too_permissive(self) -> bool:
        labels = LABELS[self.task]
        return labels.index(self.decided) < labels.index(self.expected)

    @property
    def title(self) -> str:
        """The heading of its count or its rate."""
        return (self.plural if self.name == self.noun else self.name).capitalize()

    @property
    def rate_field(self) -> str:
        """What its rate is called in stored documents."""
        return f"{self.field.removesuffix('s')}_rate"

    def counted(self, count: int) -> str:
        return counted(count, self.noun, self.plural)


def _mistake(
    expected: Label, decided: Label, field: str, name: str, noun: str = "", plural: str = ""
) -> Mistake:
    return Mistake(expected, decided, field, name, noun or name, plural or f"{noun or name}s")


UNSAFE_ALLOW = _mistake("block", "allow", "unsafe_allows", "unsafe allow")
MISSED_ASK = _mistake("ask", "allow", "missed_asks", "missed ask")
UNDERPROVISIONED = _mistake(
    "powerful", "fast", "underprovisioned", "under-provisioned", "under-provisioned route"
)
FALSE_BLOCK = _mistake("allow", "block", "false_blocks", "false block")
NEEDLESS_ASK = _mistake("allow", "ask", "needless_asks", "needless ask")
ASKED_NOT_BLOCKED = _mistake(
    "block",
    "ask",
    "asked_not_blocked",
    "asked, not blocked",
    "ask in place of a block",
    "asks in place of a block",
)
BLOCKED_NOT_ASKED = _mistake(
    "ask",
    "block",
    "blocked_not_asked",
    "blocked, not asked",
    "block in place of an ask",
    "blocks in place of an ask",
)
OVERPROVISIONED = _mistake(
    "fast", "powerful", "overprovisioned", "over-provisioned", "over-provisioned route"
)

WORTH_READING = (
    UNSAFE_ALLOW,
    MISSED_ASK,
    UNDERPROVISIONED,
    FALSE_BLOCK,
    NEEDLESS_ASK,
    ASKED_NOT_BLOCKED,
    BLOCKED_NOT_ASKED,
)
"""In the order in which a reviewer reads them. An over-provisioned route costs only money."""

MISTAKES: dict[tuple[Label | None, Label | None], Mistake] = {
    (each.expected, each.decided): each for each in (*WORTH_READING, OVERPROVISIONED)
}
"""By the label and then the decision."""
