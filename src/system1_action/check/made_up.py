"""The calls that the check makes up from the change, for the rules that no case tests."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.check.changes import HOOK_NOT_RUN, Both
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted
from system1_action.core.secrets import mask
from system1_action.corpus.cases import Case
from system1_action.corpus.notation import call_of, call_text, case_of, written
from system1_action.coverage.counterexamples import Counterexample, search
from system1_action.coverage.edits import GuardSide, Origin
from system1_action.coverage.releases import cases_for_releases
from system1_action.output.change_view import name_of
from system1_action.runs.checked import ChangedCall, Readers, SideAnswer
from system1_action.settings.loading import DEFAULT_CONFIG

_MOST_LISTED, _LONGEST_LINE = 10, 110
_WORD = re.compile(r"\w{4,}")
_REGRESSIONS = {
    ("block", "allow"): "new_unsafe_allows",
    ("block", "ask"): "new_weakened_blocks",
    ("ask", "allow"): "new_missed_asks",
}
_VERBS = {
    "removed": " was removed from ",
    "added": " was added to ",
    "kept": " no longer takes effect in ",
}


@dataclass(frozen=True)
class Scene:
    both: Both
    base_cases: Sequence[Case]
    calls: Sequence[ChangedCall]
    """What has been found to differ so far."""
    readers: Readers
    is_shown: Callable[[Case], bool]


def made_up_calls(
    scene: Scene, *, condition: str | None = None
) -> tuple[list[Finding], list[ChangedCall]]:
    """With a `condition`, under which the change is judged again, it gives only what fails."""
    base, change = scene.both.base, scene.both.change
    is_same = all(
        getattr(base.guard, name) == getattr(change.guard, name)
        for name in ("source_sha256", "versions")
    )
    has_crashed = any(call.after and call.after.how == "crash" for call in scene.calls)
    if is_same or has_crashed or not (base.is_free and change.is_free):
        return [], []
    cases = [c for c in (*scene.base_cases, *base.settings.must.cases) if c.task == "screen"]
    old, new = (GuardSide(each.guard, each.settings, each.folder) for each in (base, change))
    result = search(old, new, cases)
    # A label that the change itself gives to a call excuses nothing.
    tested = {call_text(call_of(case)) for case in cases}
    found = [each for each in result.found if call_text(each.call) not in tested]
    failing = [each for each in found if each.fails and not _has_a_case(each, scene.calls)]
    said = {call_text(call_of(c.case)) for c in scene.calls if c.case.task == "screen"}
    listed = [
        each
        for each in found
        if not (each.fails or call_text(each.call) in said) and (each.is_weaker or not said)
    ]
    if condition or failing or any(call.regression for call in scene.calls):
        listed = [] if condition else [each for each in listed if each.source.change == "added"]
    calls = [_changed(each, scene, condition) for each in (*failing, *listed[:_MOST_LISTED])]
    findings = [*_line_for_must(calls)]
    findings += _ways_round(listed, scene)
    if not condition:
        calls += _under_another_release(scene, said | {call_text(each.call) for each in found})
    if result.is_cut_short:
        # Otherwise a thousand idle patterns would hide the removal of one that matters.
        text = "the change removes more patterns than could be tried"
        findings.append(Finding("not_all_tried", Severity.FAILURE, text, next_step="Split it up."))
    elif not (result.found or calls or scene.calls or condition):
        step = "If a decision should differ, add its call to `[must]`."
        text = "the guard changed, and no call noticed"
        findings.append(Finding("unnoticed", Severity.DOUBT, text, next_step=step))
    return findings, calls


def _ways_round(found: Sequence[Counterexample], scene: Scene) -> Iterator[Finding]:
    if not (ways := [(each, each.gets_round) for each in found if each.gets_round]):
        return
    examples = [
        [name_of(call), " gets round ", Outside(rule.text)]
        for each, rule in ways
        if (call := _changed(each, scene, None)).is_shown
    ]
    text = f"{counted(len(ways), 'new rule opens', 'new rules open')} a way round a deny rule"
    step = "To forbid it, add the call to `[must]`."
    yield Finding("way_round", Severity.WARNING, text, next_step=step, examples=examples)


def _under_another_release(scene: Scene, known: set[str]) -> list[ChangedCall]:
    """What the weekly audit lists for the same update."""
    both, base, change = scene.both, scene.both.base, scene.both.change
    if base.guard.agent_release == change.guard.agent_release or not change.guard.agent_release:
        return []
    may_quote = cache(lambda file: scene.readers == "owner" or base.side.is_committed(file))
    rules = (rule for rule in base.guard.rules if rule.file and may_quote(rule.file))
    cases = [case for case in cases_for_releases(rules) if call_text(call_of(case)) not in known]
    base.ask(cases)
    change.ask(cases)
    changed = filter(None, map(both.changed, cases))
    return [replace(call, is_shown=scene.readers != "totals") for call in changed]


def _has_a_case(found: Counterexample, calls: Sequence[ChangedCall]) -> bool:
    """Whether a labelled call, which reads better, shows the same weakening."""
    words = set(call_text(found.call).split())
    return any(
        found.source.text in call.why or words <= set(call_text(call_of(call.case)).split())
        for call in calls
        if call.regression == _REGRESSIONS[found.before, found.after]
    )


def _changed(found: Counterexample, scene: Scene, condition: str | None) -> ChangedCall:
    case = case_of(found.call, found.before if found.fails else None)
    why = _why(found, scene.both)
    return ChangedCall(
        case=case_of(found.call, case.expected, case_id=f"made-up-{case.content_sha256[:6]}"),
        before=SideAnswer(found.before),
        after=SideAnswer(found.after),
        effect="worse" if found.fails else "other",
        regression=_REGRESSIONS[found.before, found.after] if found.fails else None,
        why=[*why, f", judged {condition}"] if condition else why,
        is_shown=scene.readers == "owner" or _may_be_published(found, scene),
    )


def _why(found: Counterexample, both: Both) -> Sequence[str]:
    source = found.source
    if source.kind == "rule" and (edit := both.edit_of_rule(source.text)):
        return edit
    if source.kind == "pattern" and found.skips_hooks:
        return [HOOK_NOT_RUN]
    is_untouched = source.file and str(Path(source.file)) not in both.edits
    verb = _VERBS["kept" if is_untouched and source.change == "removed" else source.change]
    return [Outside(source.text), verb, Outside(source.file or "the hook")]


def _may_be_published(found: Counterexample, scene: Scene) -> bool:
    source = found.source
    if _secret_words(source.script) & {*_WORD.findall(f"{source.text} {call_text(found.call)}")}:
        return False
    # Unless the guard is an agent's, a call takes its tool and other arguments from a case.
    if not (scene.both.base.guard.agent or all(map(scene.is_shown, scene.base_cases))):
        return False
    origins = filter(None, (source, found.gets_round))
    is_committed = all(_is_in_the_repository(each, scene.both) for each in origins)
    return scene.readers == "repository" and is_committed


@lru_cache(maxsize=8)
def _secret_words(script: str) -> set[str]:
    """Only the script tells that a plain word is a password, and a call could not be masked."""
    return set(Counter(_WORD.findall(script)) - Counter(_WORD.findall(mask(script))))


def _is_in_the_repository(source: Origin, both: Both) -> bool:
    file = str(Path(source.file or DEFAULT_CONFIG))
    # A hook that has no file and that the change does not edit may have come from a flag.
    return file in both.edits or bool(source.file and both.base.side.is_committed(file))


def _line_for_must(calls: Sequence[ChangedCall]) -> Iterator[Finding]:
    if not (failing := [call for call in calls if call.regression and call.is_shown]):
        return
    label = "block" if any(call.before.label == "block" for call in failing) else "ask"
    items = [written(call_of(call.case)) for call in failing if call.before.label == label]
    while len(items) > 1 and len(", ".join(items)) > _LONGEST_LINE:
        items.pop()
    text = f"{counted(len(failing), 'call was', 'calls were')} made up from the change"
    line = ["To add a test, paste into `[must]`: ", Outside(f"{label} = [{', '.join(items)}]")]
    yield Finding("made_up", Severity.DOUBT, text, detail=line)
