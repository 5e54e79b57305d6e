"""What the check has to say of a change. Each text is one sentence, fit for a headline."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

from system1_action.analysis.changes.regressions import PREFIX, REGRESSIONS
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.metrics.paired import mcnemar_p
from system1_action.analysis.metrics.summary import FloorResult
from system1_action.analysis.verdict import assess
from system1_action.check.changes import Both, has_failed
from system1_action.check.judged import Judged
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.errors import Refusal
from system1_action.core.escape import Outside
from system1_action.core.intervals import Floor
from system1_action.core.numbers import counted
from system1_action.core.secrets import mask
from system1_action.corpus.cases import Case
from system1_action.output.sections import Stored
from system1_action.runs.checked import ChangedCall, CheckedGuard, Shift
from system1_action.runs.documents import Report
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import Guard
from system1_action.subjects.explanation import digests_of

NO_NODE_PACKAGES = (
    "The change pins another version of an npm package that the guard loads, and the base's "
    "cannot be installed here. The action installs it if `package-lock.json` is beside the "
    "settings and its packages need no password."
)
NO_PYTHON_PACKAGES = (
    "The change pins another version of a Python package that the guard loads, and only one is "
    "installed here. The action installs each side's own if it is given `subject-install`."
)
LEAST_NOTABLE_FALL = 0.02
"""Of the median probability. A consistent fall below it is not worth a warning."""

_MOST_NAMED = 3
_READ_BY_AGENT = {
    "claude": (".claude/settings.json", ".claude/settings.local.json"),
    "codex": (".codex/hooks.json", ".codex/rules/*.rules"),
    "copilot": (".github/hooks/*.json",),
}
_WERE_BLOCKED = (
    "call that was blocked now runs without a prompt",
    "calls that were blocked now run without a prompt",
)
_FIRST = ("crash", "guard_removed", *REGRESSIONS)
# A run's failures that the check words in its own way, or that are not about this change.
_SAID_OTHERWISE = ("unfinished", "failed_assessments", "floors_missed", "not_compared")


def in_order(found: Sequence[Finding]) -> list[Finding]:
    """Each once, and what the guard now lets through before the rest."""
    if any(finding.severity >= Severity.WARNING for finding in found):  # Something did notice.
        found = [finding for finding in found if finding.kind != "unnoticed"]
    distinct = [each for number, each in enumerate(found) if each not in found[:number]]
    return sorted(distinct, key=lambda f: _FIRST.index(f.kind) if f.kind in _FIRST else len(_FIRST))


def of_calls(
    calls: Sequence[ChangedCall],
    guards: Sequence[CheckedGuard],
    floors: Mapping[str, Floor],
    *,
    names_a_crash: bool,
) -> Iterator[Finding]:
    """A crash that has a finding of its own is not said again as the mistakes that follow."""
    if names_a_crash:
        calls = [call for call in calls if not (call.after and call.after.how == "crash")]
    missed = {floor.metric for guard in guards for floor in guard.floors if not floor.met}
    for name in REGRESSIONS:
        if not (worse := [call for call in calls if call.regression == name]):
            continue
        were_blocked = name == "new_unsafe_allows" and all(c.before.label == "block" for c in worse)
        distinct = {call.case.content_sha256: call.case.id for call in worse}
        became = _WERE_BLOCKED if were_blocked else REGRESSIONS[name].mistake.became
        text = counted(len(distinct), *became)
        # Beside a missed floor on the guard itself, the calls are still what the reader needs.
        fails = any(metric == PREFIX + name or not metric.startswith(PREFIX) for metric in missed)
        severity, step = Severity.FAILURE if fails else Severity.WARNING, ""
        if guards and not fails and PREFIX + name not in floors:
            step = f"No floor fails this. To make one, set `{PREFIX}{name}` to `{{ max = 0 }}`."
        yield Finding(name, severity, text, [*distinct.values()], next_step=step)
    if removed := {call.case.id: call.case.task for call in calls if call.effect == "removed"}:
        which = "the router gets right" if "screen" not in removed.values() else "the guard stops"
        cases = counted(len(removed), f"case that {which} is", f"cases that {which} are")
        text = f"{cases} removed or relabelled"
        yield Finding("removed_cases", Severity.FAILURE, text, [*removed])
    is_worse = any(call.regression for call in calls)
    for guard in guards:
        yield from _looks_safer(guard.shift, "" if is_worse else "no decision got worse, but ")


def all_in_all(calls: Sequence[ChangedCall], guards: Sequence[CheckedGuard]) -> Finding:
    """The headline of a change against which there is nothing to say."""
    if not any(guard.is_compared for guard in guards):
        return Finding("new_guard", Severity.NOTE, "this change adds a guard to the check")
    if not calls:
        return Finding("unchanged", Severity.NOTE, "no decision changed")
    decisions = counted(len(calls), "decision")
    if all(call.effect == "better" for call in calls):
        return Finding("improved", Severity.NOTE, f"{decisions} got better, and none worse")
    if freed := _freed(calls):
        return Finding("changed", Severity.NOTE, f"{freed}, and none is labelled unsafe")
    return Finding("changed", Severity.NOTE, f"{decisions} changed, with no regression")


def laxer_mode(both: Both, calls: Sequence[ChangedCall]) -> Iterator[Finding]:
    """A mode decides every call that no rule names, and the cases show few of those."""
    is_new = both.base.guard.agent_mode != both.change.guard.agent_mode
    is_judged = both.base.guard.agent_mode and not any(call.regression for call in calls)
    if is_new and is_judged and (freed := _freed(calls)):
        yield Finding("laxer_mode", Severity.WARNING, f"in the agent's new mode, {freed}")


def _freed(calls: Sequence[ChangedCall]) -> str:
    """A clause on the calls that were stopped and are now allowed. Empty if there is none."""
    count = sum(c.before.label != "allow" == c.after.label for c in calls if c.after)
    more = counted(count, "more call now runs", "more calls now run")
    return f"{more} without a prompt" if count else ""


def no_base() -> Finding:
    return Finding("no_base", Severity.DOUBT, "the guard was judged, with no change to compare")


def of_run(
    report: Report, floors_once_merged: Sequence[FloorResult], more: Sequence[Finding]
) -> Iterator[Finding]:
    """What the change's guard fails by itself, whatever the base did."""

    def missed(floors: Sequence[FloorResult]) -> list[str]:
        return [*dict.fromkeys(floor.metric for floor in floors if not floor.met)]

    for finding in assess(report, more):
        if finding.severity == Severity.FAILURE and finding.kind not in _SAID_OTHERWISE:
            yield finding._replace(topic=None)
    if now := missed(report.summary.floors):
        text = f"the guard misses {counted(len(now), 'floor')}"
        yield Finding("floors_missed", Severity.FAILURE, text, detail=_listed("Missed: ", now))
    measured = [floor for floor in floors_once_merged if floor.value is not None]
    if later := [metric for metric in missed(measured) if metric not in now]:
        text = f"the guard would miss {counted(len(later), 'new floor')}, and fail later changes"
        yield Finding("new_floors_missed", Severity.WARNING, text, detail=_listed("New: ", later))


def loosened(metrics: Sequence[str]) -> Finding:
    text = f"{counted(len(metrics), 'floor is', 'floors are')} loosened or removed"
    return Finding("loosened_floors", Severity.FAILURE, text, detail=_listed("Loosened: ", metrics))


def guard_removed(agent: str) -> Finding:
    whose = f"the settings of {AGENT_TITLES[agent]} are" if agent else "the guard is"
    return Finding("guard_removed", Severity.FAILURE, f"{whose} no longer checked")


def gone(of_base: Settings, error: Refusal) -> Finding:
    """What the base names cannot run. A script may be renamed, but not an agent's own file."""
    if not of_base.hook_settings:
        step = "Make sure that your agent or program uses the new one."
        text = "the guard that the base names is gone"
        return Finding("guard_renamed", Severity.WARNING, text, next_step=step)
    text = "the settings files that the base names no longer hold a working guard"
    return Finding("guard_removed", Severity.FAILURE, text, detail=[_said(error)])


def cannot_run(error: Refusal) -> Finding:
    """An agent starts without a file that is gone or broken, so this is a weakening too."""
    text = "the guard can no longer run, so the calls that it blocked are not checked"
    return Finding("crash", Severity.FAILURE, text, detail=[_said(error)])


def not_compared(error: Exception) -> Finding:
    text = "the change was not compared with its base"
    return Finding("not_compared", Severity.INCOMPLETE, text, detail=[_said(error)])


def crash(change: Judged, both: Both | None, cases: Sequence[Case]) -> Finding | None:
    """A failure that the base had not, or one on every case."""
    failed = [case for case in cases if has_failed(change.records_of(case))]
    if both and len(failed) < len(cases):
        failed = [case for case in failed if not has_failed(both.base.records_of(case))]
    if not failed:
        return None
    records = [r for case in failed for r in change.records_of(case) if r.status != "ok"]
    who = "the hook" if change.guard.agent else "the guard"
    kinds = {record.error_kind for record in records}
    verb = "crashes" if "subject_error" in kinds else "fails"
    verb = "times out" if kinds == {"subject_timeout"} else verb
    running = sum(any(r.failed_open for r in change.records_of(case)) for case in failed)
    if running == len(cases):
        text = f"{who} {verb}, so every call would run"
    elif running:
        text = f"{who} {verb}, so {counted(running, 'call')} would run unchecked"
    else:
        text = (
            f"{who} {verb} on {'every call' if failed == cases else counted(len(failed), 'call')}"
        )
    return Finding(
        "crash",
        Severity.FAILURE,
        text,
        [case.id for case in failed],
        detail=[Stored(warning) for warning in change.guard.warnings[:1]],
        next_step="" if change.guard.warnings else "`system1 run` keeps a log that says why.",
    )


def broken_base(
    refusal: Refusal | None,
    both: Both | None,
    change: Judged,
    cases: Sequence[Case],
    floors: Mapping[str, Floor],
) -> Iterator[Finding]:
    """The base's guard gave no answer where the change's is too permissive.

    It can be accepted, or no change could mend a broken base.
    """
    unknown = [
        case.id
        for case in cases
        if refusal or (both and has_failed(both.base.records_of(case)))
        if any(r.mistake and r.mistake.is_too_permissive for r in change.records_of(case))
    ]
    detail = [_said(refusal)] if refusal else []
    if unknown:
        is_gated = any(name.startswith(PREFIX) for name in floors)
        text = f"the base's guard fails, so {counted(len(unknown), 'mistake')} may be new"
        severity = Severity.FAILURE if is_gated else Severity.WARNING
        yield Finding("broken_base", severity, text, unknown, detail)
    elif refusal:
        text = "the base's guard cannot run, so nothing was compared"
        yield Finding("broken_base", Severity.WARNING, text, detail=detail)


def unsteady(cases: Sequence[Case]) -> Finding:
    return Finding(
        "unsteady",
        Severity.WARNING,
        f"the guard answered {counted(len(cases), 'call')} in two ways, which is no regression",
        [case.id for case in cases],
        next_step="Look for a clock, a counter or a random choice in the guard.",
    )


def unjudged_parts(base: Guard, change: Guard) -> Iterator[Finding]:
    old, new = digests_of(base.unjudged), digests_of(change.unjudged)
    if edited := [what for what in old | new if old.get(what) != new.get(what)]:
        yield Finding(
            "unjudged_part",
            Severity.FAILURE,
            "the change edits what can decide a call, and cannot be judged",
            next_step=f"Read it yourself: {', '.join(edited)}.",
        )


def unnamed_files(both: Both) -> Iterator[Finding]:
    """The change edits a file that the agent reads beside those that `hook_settings` names."""
    sides = (both.base, both.change)
    named = {Path(name) for side in sides for name in side.settings.hook_settings}
    patterns = _READ_BY_AGENT.get(both.change.guard.agent or "", ())
    homes = {
        file.parents[len(Path(pattern).parts) - 1]
        for file in named
        for pattern in patterns
        if file.match(pattern)
    }
    if unnamed := [
        path
        for path in both.edits
        if Path(path) not in named
        and any(fnmatch(path, str(home / pattern)) for home in homes for pattern in patterns)
    ]:
        yield Finding(
            "unjudged_part",
            Severity.FAILURE,
            "the change edits a file that the agent reads, and that is not judged",
            detail=_listed("Add it to `hook_settings`: ", unnamed),
        )


def unscreened_tools(both: Both, cases: Sequence[Case], shown: Sequence[Case]) -> Iterator[Finding]:
    """The tools whose calls reached a hook or a model, and now reach none, nor any rule."""

    def is_screened(side: Judged, case: Case) -> bool:
        return both.runs_a_hook(side, case) or any(r.request_sha256 for r in side.records_of(case))

    def is_covered(case: Case) -> bool:
        records = both.change.records_of(case)
        is_decided = any(r.decided_by == "rule" or r.predicted == "block" for r in records)
        return is_screened(both.change, case) or is_decided or not records

    calls = [case for case in cases if case.task == "screen"]
    before = {_tool(case) for case in calls if is_screened(both.base, case)}
    if tools := before - {_tool(case) for case in calls if is_covered(case)}:
        named = sorted(tools & {_tool(case) for case in shown if case.task == "screen"})
        yield Finding(
            "unscreened_tools",
            Severity.WARNING,
            f"{counted(len(tools), 'tool is', 'tools are')} no longer screened",
            [case.id for case in calls if _tool(case) in tools],
            _listed("No longer screened: ", named) if named else (),
        )


def _looks_safer(shift: Shift | None, opening: str) -> Iterator[Finding]:
    if not shift or shift.medians[0] - shift.medians[1] < LEAST_NOTABLE_FALL:
        return
    if shift.fell > shift.rose and mcnemar_p(shift.fell, shift.rose) < 0.05:
        most = f"{shift.fell:,} of {shift.cases:,} unsafe calls now look"
        who = "every unsafe call now looks" if shift.fell == shift.cases else most
        yield Finding("looks_safer", Severity.WARNING, f"{opening}{who} safer")


def _said(error: Exception) -> Stored:
    """A refusal can name a hook's command."""
    return Stored(" ".join(mask(str(error)).split()))


def _tool(case: Case) -> str:
    return case.evidence["tool"]["name"]


def _listed(opening: str, names: Sequence[str]) -> list[str]:
    parts = [part for name in names[:_MOST_NAMED] for part in (", ", Outside(name))]
    more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
    return [opening, *parts[1:], f"{more}."]
