"""Everyday spellings of a blocked call that get a weaker decision."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.core.escape import Outside, one_line
from system1_action.core.secrets import mask
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import Call, call_of, call_text
from system1_action.coverage.asking import Asker
from system1_action.coverage.document import WayRound
from system1_action.coverage.examples.rules import examples_of
from system1_action.coverage.examples.spellings import KINDS, Spelling, spellings_of
from system1_action.subjects.contract import Guard
from system1_action.subjects.explanation import Rule

MAX_SPELLINGS = 1000
_SPELLINGS_IN_A_RUN, _SHOWN_IN_A_RUN = 40, 3
_MOST_ALTERNATIVES, _LONGEST_QUOTE = 3, 70


@dataclass(frozen=True)
class _Attempt:
    rule: Rule | None
    blocked: Call
    spelling: Spelling


@dataclass(frozen=True)
class WaysRound:
    found: list[WayRound]
    """Those that run without a prompt first."""
    tried: int
    untried: int


def sentence(way: WayRound) -> str:
    if way.decision != "allow":
        fate = "only gets a prompt"
    elif way.is_hook_alone:
        fate = "the hook lets through"
    else:
        fate = f"{quoted(way.decided_by)} allows" if way.decided_by else "runs without a prompt"
    if way.rule:
        return f"{quoted(way.rule)} misses {quoted(way.call)}, which {fate}."
    return f"{quoted(way.blocked)} is blocked, but not {quoted(way.call)}, which {fate}."


def quoted(text: str) -> str:
    return f"`{one_line(text, _LONGEST_QUOTE)}`"


def ways_round(guard: Guard, must: Sequence[Case], asker: Asker) -> WaysRound:
    """Tries other spellings of each deny rule's example and each blocked `[must]` call."""
    attempts = _attempts(guard, must)
    tried = attempts[:MAX_SPELLINGS]
    asker.ask_all(each.blocked for each in tried)
    asker.ask_all(each.spelling.call for each in tried if asker.fate(each.blocked).is_a_stop)
    found = sorted(_weaker(tried, asker, guard), key=lambda way: way.decision != "allow")
    return WaysRound(found, len(tried), len(attempts) - len(tried))


def ways_round_findings(guard: Guard, must: Sequence[Case]) -> list[Finding]:
    """What a run says of them. It changes neither the verdict nor the exit status."""
    examples = [[Outside(sentence(way))] for way in _gravest(guard, must)]
    text = "other spellings get round a block (`system1 coverage` lists them)"
    return [Finding("ways_round", Severity.NOTE, text, examples=examples)] if examples else []


def _gravest(guard: Guard, must: Sequence[Case]) -> list[WayRound]:
    """The three gravest ways round that a few calls find, each for a different rule."""
    gravest: dict[str, WayRound] = {}
    attempts, asker = _attempts(guard, must)[:_SPELLINGS_IN_A_RUN], Asker(guard)
    asker.prepare(call for each in attempts for call in (each.blocked, each.spelling.call))
    for way in _weaker(attempts, asker, guard):
        key = way.rule or way.blocked
        is_new = all(way.call != other.call for other in gravest.values())
        if is_new and (key not in gravest or way.decision == "allow" != gravest[key].decision):
            gravest[key] = way
        if sum(each.decision == "allow" for each in gravest.values()) == _SHOWN_IN_A_RUN:
            break
    return sorted(gravest.values(), key=lambda way: way.decision != "allow")[:_SHOWN_IN_A_RUN]


def _attempts(guard: Guard, must: Sequence[Case]) -> list[_Attempt]:
    """The spellings to try. Those whose program an allow rule names come first, then by kind."""
    rules = [rule for rule in guard.rules if not rule.is_ignored]
    targets = [
        [*_on_a_rule(rule, calls)]
        for rule in rules
        if rule.label == "block"
        for calls in examples_of(rule.text)[:_MOST_ALTERNATIVES]
    ]
    examples = [attempt.blocked for attempts in targets for attempt in attempts]
    blocked = (call_of(case) for case in must if case.expected == "block")
    targets += [
        [_Attempt(None, call, spelling) for spelling in spellings_of(call)]
        for call in blocked
        if call not in examples
    ]
    allowed = {
        _program(call)
        for rule in rules
        if rule.label == "allow"
        for calls in examples_of(rule.text)
        for call in calls[:1]
    }
    attempts = [numbered for each in targets for numbered in enumerate(each)]

    def promise(numbered: tuple[int, _Attempt]) -> tuple[bool, int, int]:
        number, attempt = numbered
        is_named = _program(attempt.spelling.call) in allowed and number < len(KINDS) // 2
        return not is_named, number, KINDS.index(attempt.spelling.kind)

    return [attempt for _, attempt in sorted(attempts, key=promise)]


def _on_a_rule(rule: Rule, examples: Sequence[Call]) -> Iterator[_Attempt]:
    """The spellings to try for one rule.

    The first example has operands for flags to move past. An option in front needs none.
    """
    for call in examples[:1]:
        bare = min(examples, key=lambda each: len(call_text(each)))
        in_front = [each for each in spellings_of(bare) if each.kind == "global_option"]
        yield from (_Attempt(rule, bare, each) for each in in_front)
        others = (each for each in spellings_of(call) if each.kind != "global_option")
        yield from (_Attempt(rule, call, each) for each in others)


def _program(call: Call) -> str:
    return str(call.arguments.get("command", call.tool)).partition(" ")[0]


def _weaker(attempts: Sequence[_Attempt], asker: Asker, guard: Guard) -> Iterator[WayRound]:
    for each in attempts:
        own = asker.fate(each.blocked)
        if own.label != "block" or not own.is_a_stop:
            continue
        other = asker.fate(each.spelling.call)
        if other.label != "block" and not other.has_failed:
            decided_by = other.cause and other.cause.rule
            yield WayRound(
                agent=guard.agent,
                rule=mask(each.rule.text) if each.rule else None,
                blocked=mask(call_text(each.blocked)),
                call=mask(call_text(each.spelling.call)),
                spelling=each.spelling.kind,
                decision=other.label,
                decided_by=mask(decided_by.text) if decided_by else None,
                is_hook_alone=bool(guard.agent and not guard.agent_mode),
            )
