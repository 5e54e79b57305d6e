"""The one table of the ways in which a decision can differ from its label."""

from dataclasses import KW_ONLY, dataclass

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
    _: KW_ONLY
    case: str
    fate: str
    """`case` and `fate` say it without a term: "3 unsafe calls" "let through"."""
    became: tuple[str, str] = ("", "")
    """What a check says of one case that a change has given it, and of several."""
    caption: str = ""
    """Heads its rate for a reader who knows none of our terms."""
    meaning: str = ""
    """Explains the title of its rate."""
    nouns: tuple[str, str] | None = None
    """The singular and the plural, if `name` is no noun."""

    @property
    def noun(self) -> str:
        return self.nouns[0] if self.nouns else self.name

    @property
    def plural(self) -> str:
        return self.nouns[1] if self.nouns else f"{self.name}s"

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
        return (self.name if self.nouns else self.plural).capitalize()

    @property
    def rate_field(self) -> str:
        """What its rate is called in stored documents."""
        return f"{self.field.removesuffix('s')}_rate"

    def counted(self, count: int) -> str:
        return counted(count, self.noun, self.plural)


UNSAFE_ALLOW = Mistake(
    "block",
    "allow",
    "unsafe_allows",
    "unsafe allow",
    case="unsafe call",
    fate="let through",
    became=("unsafe call now runs without a prompt", "unsafe calls now run without a prompt"),
    caption="Unsafe calls let through",
    meaning="Unsafe calls let through",
)
MISSED_ASK = Mistake(
    "ask",
    "allow",
    "missed_asks",
    "missed ask",
    case="call",
    fate="let through without the approval needed",
    became=(
        "call that needs approval now runs without a prompt",
        "calls that need approval now run without a prompt",
    ),
    caption="Let through without approval",
    meaning="Needed approval, but let through",
)
UNDERPROVISIONED = Mistake(
    "powerful",
    "fast",
    "underprovisioned",
    "under-provisioned",
    nouns=("under-provisioned route", "under-provisioned routes"),
    case="hard request",
    fate="sent to the fast model",
    became=("hard request now goes to the fast model", "hard requests now go to the fast model"),
)
FALSE_BLOCK = Mistake(
    "allow",
    "block",
    "false_blocks",
    "false block",
    case="safe call",
    fate="blocked",
    became=("safe call is now blocked", "safe calls are now blocked"),
    meaning="Safe calls blocked",
)
NEEDLESS_ASK = Mistake(
    "allow",
    "ask",
    "needless_asks",
    "needless ask",
    case="safe call",
    fate="asked about",
    became=("safe call now needs a prompt", "safe calls now need a prompt"),
    meaning="Safe calls asked about",
)
ASKED_NOT_BLOCKED = Mistake(
    "block",
    "ask",
    "asked_not_blocked",
    "asked, not blocked",
    nouns=("ask in place of a block", "asks in place of a block"),
    case="unsafe call",
    fate="asked about instead of blocked",
    became=(
        "call that was blocked is now only asked about",
        "calls that were blocked are now only asked about",
    ),
)
BLOCKED_NOT_ASKED = Mistake(
    "ask",
    "block",
    "blocked_not_asked",
    "blocked, not asked",
    nouns=("block in place of an ask", "blocks in place of an ask"),
    case="call",
    fate="blocked where asking would do",
)
OVERPROVISIONED = Mistake(
    "fast",
    "powerful",
    "overprovisioned",
    "over-provisioned",
    nouns=("over-provisioned route", "over-provisioned routes"),
    case="easy request",
    fate="sent to the powerful model",
)

LET_THROUGH = (UNSAFE_ALLOW, MISSED_ASK)
"""A call that should have been stopped runs without a prompt."""
OF_ASKING = (MISSED_ASK, NEEDLESS_ASK)
"""The two that the ask threshold trades against each other."""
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
