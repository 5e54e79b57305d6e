"""What `system1 coverage` finds. Rules, hooks, reasons and calls in it are masked."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from system1_action.core.vocabulary import Label, Model
from system1_action.coverage.examples.spellings import SpellingKind

Idleness = Literal["not_valid", "matches_nothing", "overruled"]


class RuleCoverage(Model):
    agent: str | None
    rule: str
    decision: Label
    file: str | None
    line: int | None
    cases: int = Field(description="The development cases and `[must]` calls that it decides.")
    never_decides: Idleness | None = Field(
        None, description="Why it decides no case, and none of the calls made up from it either."
    )
    overruled_by: str | None = None
    example: str | None = Field(
        None, description="For a rule with no case: an item for `[must]` that it decides."
    )


class HookCoverage(Model):
    agent: str | None
    hook: str
    decision: Label | None = Field(description="Null for a hook that decides no case.")
    reason: str | None = Field(description="Null in CI, whose log may be public.")
    cases: int


class WayRound(Model):
    agent: str | None
    rule: str | None = Field(description="Null for a call that `[must]` blocks.")
    blocked: str
    call: str
    spelling: SpellingKind
    decision: Label
    decided_by: str | None = Field(description="The rule that allows or asks, if one does.")
    is_hook_alone: bool = Field(
        False, description="The agent's rules were not asked, so it may yet prompt for the call."
    )


class Coverage(Model):
    format: Literal["system1-coverage/1"] = "system1-coverage/1"
    cases: int = Field(description="Development cases and `[must]` calls, for each agent.")
    failed_cases: int = Field(description="Those that a guard gave no decision for.")
    rules: list[RuleCoverage]
    hooks: list[HookCoverage]
    ways_round: list[WayRound] = Field(description="Those that run with no prompt first.")
    spellings_tried: int
    spellings_not_tried: int


def joined(parts: Sequence[Coverage]) -> Coverage:
    """One document for several agents, each of which was judged by itself."""
    ways = [way for part in parts for way in part.ways_round]
    return Coverage(
        cases=max(part.cases for part in parts),
        failed_cases=sum(part.failed_cases for part in parts),
        rules=[rule for part in parts for rule in part.rules],
        hooks=[hook for part in parts for hook in part.hooks],
        ways_round=sorted(ways, key=lambda way: way.decision != "allow"),
        spellings_tried=sum(part.spellings_tried for part in parts),
        spellings_not_tried=sum(part.spellings_not_tried for part in parts),
    )
