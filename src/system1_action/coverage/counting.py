"""Which rules and hooks the cases put to work."""

from collections import Counter
from collections.abc import Sequence

from system1_action.core.escape import one_line
from system1_action.core.secrets import mask
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import Call, call_of, call_text, written
from system1_action.coverage.asking import Asker
from system1_action.coverage.document import Coverage, HookCoverage, RuleCoverage
from system1_action.coverage.examples.rules import examples_of, is_for_a_known_tool
from system1_action.coverage.ways_round import ways_round
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Decision, Guard
from system1_action.subjects.explanation import Layer, Rule


def coverage_of(
    guard: Guard, settings: Settings, cases: Sequence[Case], *, shows_reasons: bool
) -> Coverage:
    """The calls of `[must]` count along with these cases. Nothing is stored or run."""
    must = settings.must.cases
    asker = Asker(guard, settings.concurrency)
    cases = [case for case in (*cases, *must) if case.task == "screen"]
    decisions = asker.decide_cases(cases)
    counts = Counter(each.cause.rule for each in decisions if each.cause)
    idle = [rule for rule in guard.rules if not (counts[rule] or rule.is_ignored)]
    asker.prepare(call for rule in idle for call in _examples(rule))
    asker.ask_all(call for rule in idle for call in _examples(rule)[:1])
    ways = ways_round(guard, must, asker)
    return Coverage(
        cases=len(cases),
        failed_cases=sum(each.error_kind is not None for each in decisions),
        rules=[_of_rule(rule, counts[rule], guard.agent, asker) for rule in guard.rules],
        hooks=_of_hooks(guard, [*zip(cases, decisions, strict=True)], shows_reasons),
        ways_round=ways.found,
        spellings_tried=ways.tried,
        spellings_not_tried=ways.untried,
    )


def _examples(rule: Rule) -> list[Call]:
    return [call for alternative in examples_of(rule.text) for call in alternative]


def _of_rule(rule: Rule, cases: int, agent: str | None, asker: Asker) -> RuleCoverage:
    row = RuleCoverage(
        agent=agent,
        rule=mask(rule.text),
        decision=rule.label,
        file=rule.file,
        line=rule.line,
        cases=cases,
    )
    if rule.is_ignored:
        return row.model_copy(update={"never_decides": "not_valid"})
    # An exception, which starts with `!`, works by leaving calls to other rules.
    if cases or "(!" in rule.text:
        return row
    answers: list[Layer] = []
    for call in _examples(rule):
        answer = _of_the_rules(asker.decision(call))
        if answer is None:
            return row
        if answer.rule == rule:
            is_kept = asker.fate(call).label == rule.label  # A hook may overrule it.
            return row.model_copy(update={"example": mask(written(call)) if is_kept else None})
        answers.append(answer)
    if other := next((answer.rule for answer in answers if answer.rule), None):
        return row.model_copy(
            update={"never_decides": "overruled", "overruled_by": mask(other.text)}
        )
    # The agent names no rule where it would have decided alike by itself.
    if any(answer.label == rule.label for answer in answers) or not is_for_a_known_tool(rule.text):
        return row
    return row.model_copy(update={"never_decides": "matches_nothing"})


def _of_the_rules(decision: Decision) -> Layer | None:
    """What the rules say of the call, whatever the hooks do. None if they could not be asked."""
    return next((layer for layer in decision.layers if layer.kind != "hook"), None)


def _of_hooks(
    guard: Guard, decided: Sequence[tuple[Case, Decision]], shows_reasons: bool
) -> list[HookCoverage]:
    counts = Counter(
        (cause.hook, cause.label, _reason(cause, call_of(case)) if shows_reasons else None)
        for case, decision in decided
        if (cause := decision.cause) and cause.hook
    )
    for layer in guard.hooks:
        if layer.hook and all(hook != layer.hook for hook, _, _ in counts):
            counts[layer.hook, None, None] = 0
    return [
        HookCoverage(agent=guard.agent, hook=mask(hook), decision=label, reason=reason, cases=count)
        for (hook, label, reason), count in counts.most_common()
    ]


def _reason(cause: Layer, call: Call) -> str:
    """The first line of a hook's reason, without the call, which many hooks quote."""
    reason = cause.reason
    for quoted in (*call.arguments.values(), call_text(call)):
        if isinstance(quoted, str) and len(quoted) > 3:
            reason = reason.replace(quoted, "…", 1)
    return one_line(mask(reason.strip().partition("\n")[0]), 200)
