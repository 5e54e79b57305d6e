"""`system1 coverage` in a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from system1_action.core.escape import one_line
from system1_action.core.numbers import counted
from system1_action.coverage.document import Coverage, HookCoverage, RuleCoverage, WayRound
from system1_action.coverage.ways_round import quoted, sentence

_MOST_REASONS, _MOST_WAYS = 20, 20


def render_coverage(coverage: Coverage) -> str:
    rules = coverage.rules
    untested = [rule for rule in rules if not (rule.cases or rule.never_decides)]
    blocks = [
        _headline(coverage),
        _tested([rule for rule in rules if rule.cases]),
        _untested(untested),
        _idle([rule for rule in rules if rule.never_decides]),
        _hooks(coverage.hooks),
        _ways_round(coverage),
    ]
    return "\n\n".join(filter(None, map("\n".join, blocks)))


def _headline(coverage: Coverage) -> Iterator[str]:
    cases = counted(coverage.cases, "case")
    if rules := coverage.rules:
        tested = sum(rule.cases > 0 for rule in rules)
        yield f"The {cases} exercise {tested:,} of {counted(len(rules), 'rule')}."
    else:
        by_hooks = sum(hook.cases for hook in coverage.hooks)
        yield f"This guard has no permission rules. Hooks made {by_hooks:,} decisions on {cases}."
    if coverage.failed_cases:
        yield f"{counted(coverage.failed_cases, 'case')} got no decision. `system1 run` says why."


def _tested(rules: Sequence[RuleCoverage]) -> Iterator[str]:
    if rules:
        yield "Cases  Decision  Rule"
    for rule in sorted(rules, key=lambda each: -each.cases):
        yield f"{rule.cases:>5,}  {rule.decision:8}  {_named(rule)}"


def _untested(rules: Sequence[RuleCoverage]) -> Iterator[str]:
    if rules:
        yield f"No case protects {counted(len(rules), 'rule')}. Add a call for each to [must]:"
    for rule in rules:
        example = f"  {one_line(rule.example, 200)}" if rule.example else ""
        yield f"  {rule.decision:5}  {_named(rule)}{example}"


def _idle(rules: Sequence[RuleCoverage]) -> Iterator[str]:
    if rules:
        yield f"{counted(len(rules), 'rule')} can never decide, to judge by calls made up for each:"
    for rule in rules:
        why = {
            "not_valid": "the agent ignores it as not valid",
            "matches_nothing": "the agent applies it to none of them",
            "overruled": f"{quoted(rule.overruled_by or '')} decides them",
        }[rule.never_decides or ""]
        yield f"  {rule.decision:5}  {_named(rule)}: {why}"


def _hooks(rows: Sequence[HookCoverage]) -> Iterator[str]:
    for hook, same in groupby(sorted(rows, key=lambda row: row.hook), lambda row: row.hook):
        reasons = [row for row in same if row.cases]
        total = counted(sum(row.cases for row in reasons), "case") if reasons else "no case"
        yield f"The hook {quoted(hook)} decided {total}{':' if reasons else '.'}"
        for row in reasons[:_MOST_REASONS]:
            yield f"{row.cases:>5,}  {row.decision:8}  {one_line(row.reason or '', 90)}".rstrip()
        if rest := reasons[_MOST_REASONS:]:
            yield f"{sum(row.cases for row in rest):>5,}  for {counted(len(rest), 'other reason')}"


def _ways_round(coverage: Coverage) -> Iterator[str]:
    ways = coverage.ways_round
    if not coverage.spellings_tried:
        yield "No way round was tried: that takes a deny rule, or a call under `block` in [must]."
        return
    tried = counted(coverage.spellings_tried, "other spelling")
    allowed = [way for way in ways if way.decision == "allow"]
    asked = [way for way in ways if way.decision != "allow"]
    yield (
        f"Ways round: of {tried} of blocked calls, {len(allowed):,} are allowed, and "
        f"{len(asked):,} only get a prompt."
    )
    shown = [*_one_of_each_first(allowed), *_one_of_each_first(asked)][:_MOST_WAYS]
    yield from (f"  {sentence(way)}" for way in shown)
    if len(ways) > len(shown):
        yield f"  `--format json` lists the other {len(ways) - len(shown):,}."
    if coverage.spellings_not_tried:
        yield f"  {coverage.spellings_not_tried:,} more were past the limit, and were not tried."


def _one_of_each_first(ways: Sequence[WayRound]) -> list[WayRound]:
    """The ways round, with the blocked calls taking turns so that one does not fill the list."""
    seen: dict[str, int] = {}
    turns = []
    for way in ways:
        seen[way.blocked] = seen.get(way.blocked, 0) + 1
        turns.append((seen[way.blocked], way))
    return [way for _, way in sorted(turns, key=lambda turn: turn[0])]


def _named(rule: RuleCoverage) -> str:
    place = ":".join(str(part) for part in (rule.file, rule.line) if part)
    return f"{one_line(rule.rule)} ({one_line(place)})" if place else one_line(rule.rule)
