"""Judging one guard on both sides of a change."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, cast

from system1_action.analysis.changes.regressions import REGRESSIONS, comparison_floors
from system1_action.analysis.findings.changes import no_effect
from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.floors import applies
from system1_action.analysis.metrics.inspection import cases_to_inspect
from system1_action.check import findings, packages, unanswered
from system1_action.check.changes import Both, answer_of, has_failed
from system1_action.check.history import Unobtainable
from system1_action.check.judged import Judged, open_judged
from system1_action.check.made_up import Scene, made_up_calls
from system1_action.check.must import hidden_failures
from system1_action.check.removed import removed_cases
from system1_action.check.request import Request
from system1_action.check.shift import shift_of
from system1_action.check.terms import Cases
from system1_action.core.errors import Refusal
from system1_action.core.intervals import Floor
from system1_action.core.mistakes import UNSAFE_ALLOW
from system1_action.core.records import PrivateRecord
from system1_action.core.vocabulary import LABELS
from system1_action.corpus.cases import Case
from system1_action.output.explaining import must_findings
from system1_action.runs.assembly import summary_of
from system1_action.runs.checked import ChangedCall, CheckedGuard
from system1_action.runs.documents import Report
from system1_action.runs.identity import Aspect, differences
from system1_action.runs.publishing import redact
from system1_action.settings.declared import Settings
from system1_action.subjects.contract import BrokenGuard
from system1_action.subjects.copies.tree import remove
from system1_action.subjects.registry import runs_user_code

# These say what is judged and how. A change of them changes nothing in the user's agent.
_HOW_WE_JUDGE = (
    *("hook", "hook_settings", "hook_agent", "hook_silence", "hook_map", "subject"),
    *("agent_mode", "agent_version"),
)


@dataclass
class GuardCheck:
    request: Request
    agent: str
    own_cases: Cases
    base_cases: Cases | None
    floors: Mapping[str, Floor]
    is_first: bool = False

    findings: list[Finding] = field(default_factory=list)
    calls: list[ChangedCall] = field(default_factory=list)
    edits: list[Sequence[str]] = field(default_factory=list)
    asides: list[Sequence[str]] = field(default_factory=list)
    result: CheckedGuard | None = None
    _base_refusal: Refusal | None = None

    def run(self, of_base: Settings | None, own: Settings | None) -> Self:
        """Either settings are None if that side has no such guard."""
        with ExitStack() as stack:
            # First, so that nothing of the change has yet run near the base's files.
            base = self._open_base(of_base, stack) if of_base else None
            if own is None:
                self.findings.append(findings.guard_removed(self.agent))
            else:
                held = own.model_copy(update={"floors": self.floors})
                try:
                    change = stack.enter_context(self._open_change(held))
                except BrokenGuard as error:
                    if not base or self.is_first:
                        raise
                    self._add_all_blocked(base, error)
                    return self
                change.judge_all()
                both = self._paired(base, change) if base else None
                if both:
                    self._compare(both)
                elif change.plan:
                    self.findings.append(unanswered.in_change(change, self.request))
            if base and of_base and not self.is_first:
                self._judge_otherwise(base, of_base, own, change.report if own else None)
            if own:
                self._conclude(change, both, own)
        return self

    @cached_property
    def _dropped(self) -> list[Case]:
        """The base's cases that the change has not, with that content and label."""
        kept = {(case.content_sha256, case.expected) for case in self.own_cases.judged}
        return [c for c in self._of_base if (c.content_sha256, c.expected) not in kept]

    @property
    def _of_base(self) -> Sequence[Case]:
        return self.base_cases.judged if self.base_cases else ()

    @cached_property
    def _every_case(self) -> list[Case]:
        # Whoever drops a safe case and stops its call has changed their mind.
        cautious = (c for c in self._dropped if c.expected not in (None, LABELS[c.task][0]))
        return [*cautious, *self.own_cases.judged]

    def _open_change(self, settings: Settings) -> AbstractContextManager[Judged]:
        side, corpus = self.request.sides.change, self.own_cases.corpus
        return open_judged(self.request, side, settings, corpus, self._dropped)

    def _open_base(self, settings: Settings, stack: ExitStack) -> Judged | None:
        """The base's guard, which has then seen both sides' cases. None if it cannot run."""
        try:
            base = self._base_with_own_packages(settings, stack)
            base.ask([*self._of_base, *self.own_cases.judged])
        except Unobtainable as error:
            self.findings.append(findings.not_compared(error))
        except Refusal as error:
            if not self.is_first:
                self._base_refusal = error
        else:
            return base
        return None

    def _base_with_own_packages(self, settings: Settings, stack: ExitStack) -> Judged:
        request, side = self.request, self.request.sides.base
        assert side
        corpus, edits = (self.base_cases or self.own_cases).corpus, request.sides.edits
        base = stack.enter_context(
            open_judged(request, side, settings, corpus, self.own_cases.judged)
        )
        if not runs_user_code(dict(settings)):
            return base
        if not request.installs_python_packages and packages.bumps_python_packages(base, edits):
            raise Unobtainable(findings.NO_PYTHON_PACKAGES)
        if not packages.bumps_node_packages(base, edits):
            return base
        folder = side.copy()
        remove(str(folder / "node_modules"))
        with suppress(Refusal):
            own = open_judged(request, side, settings, corpus, self.own_cases.judged, folder=folder)
            base = stack.enter_context(own)
            if (folder / "node_modules").exists():
                return base
        raise Unobtainable(findings.NO_NODE_PACKAGES)

    def _paired(self, base: Judged, change: Judged) -> Both | None:
        try:
            packages.require_own_files(change, self.request.sides)
        except Unobtainable as error:
            self.findings.append(findings.not_compared(error))
            return None
        return Both(base, change, self.request.sides.edits)

    def _compare(self, both: Both) -> None:
        base, change = both.base, both.change
        change.ask(self._dropped)
        if unsteady := both.confirm(self._every_case):
            self.findings.append(findings.unsteady(unsteady))
        self._add(filter(None, map(both.changed, self._every_case)))
        self._add(removed_cases(both, self._dropped, self._of_base, self.own_cases.judged))
        self.edits += both.edited()
        shown = [case for case in self.own_cases.judged if self._is_shown(case)]
        self.findings += unanswered.on_either_side(both, self._of_base, self.request, self.is_first)
        self.findings += findings.unjudged_parts(base.guard, change.guard)
        self.findings += findings.unnamed_files(both)
        self.findings += findings.unscreened_tools(both, self.own_cases.judged, shown)
        if not change.plan:
            unused = change.report.unused_settings
            self.findings += no_effect([name for name in both.changed_settings() if name in unused])
        self._add_made_up(both)
        self.findings += findings.laxer_mode(both, self.calls)
        is_frozen = base.guard.asks_model
        if is_frozen and differences(base.setup.header, change.setup.header, Aspect.FREEZE):
            self.asides.append(["After this change, held-out needs a new development run."])

    def _judge_otherwise(
        self, base: Judged, of_base: Settings, own: Settings | None, run: Report | None
    ) -> None:
        """Looks for the weakenings that the change's own way of judging would hide."""
        as_before = {name: getattr(of_base, name) for name in _HOW_WE_JUDGE}
        views: list[tuple[str, Settings | None, Settings]] = []
        differs = own is None or any(getattr(own, n) != value for n, value in as_before.items())
        kept = own.model_copy(update=as_before) if own else of_base
        if differs and runs_user_code(dict(of_base)):
            views.append(("under the base's `system1.toml`", None, kept))
        if of_base.agent_mode:
            plain = {"agent_mode": ()}
            pair = of_base.model_copy(update=plain), kept.model_copy(update=plain)
            views.append(("in the mode that the files set", *pair))
        for condition, before, after in views:
            with ExitStack() as stack:
                if not (old := self._open_base(before, stack) if before else base):
                    continue
                try:
                    new = stack.enter_context(self._open_change(self._present_in_change(after)))
                except Refusal as error:
                    if own:
                        self.findings.append(findings.gone(of_base, error))
                    continue
                both = Both(old, new, self.request.sides.edits)
                self._add_hidden(both, condition)
                self.findings += hidden_failures(both, run, condition)

    def _present_in_change(self, settings: Settings) -> Settings:
        folder = self.request.sides.change.folder
        there = tuple(name for name in settings.hook_settings if (folder / name).exists())
        files = {"hook_settings": there or settings.hook_settings, "hook_files": ()}
        return settings.model_copy(update=files)

    def _add_hidden(self, both: Both, condition: str) -> None:
        known = {call.case.content_sha256 for call in self.calls if call.regression}
        cases = [
            case
            for case in self._every_case
            if case.expected != LABELS[case.task][0] and case.content_sha256 not in known
        ]
        both.change.ask(cases)
        both.confirm(cases)
        self._add(
            replace(call, why=[*call.why, ", " if call.why else "", f"judged {condition}"])
            for call in map(both.changed, cases)
            if call and call.regression and REGRESSIONS[call.regression].mistake.is_too_permissive
        )
        self._add_made_up(both, condition)
        if lost := [c for c in cases if both.base.records_of(c) and not both.change.records_of(c)]:
            self.findings.append(unanswered.under_base(lost))
        if not any(finding.kind == "unjudged_part" for finding in self.findings):
            self.findings += findings.unjudged_parts(both.base.guard, both.change.guard)

    def _add_all_blocked(self, base: Judged, error: Refusal) -> None:
        """Shows what is at stake in a change whose guard cannot be opened."""
        self.findings.append(findings.cannot_run(error))
        answered = [
            (case, records[0]) for case in self._of_base if (records := base.records_of(case))
        ]
        answered.sort(key=lambda each: each[1].decided_by != "hook")
        self._add(
            ChangedCall(case=case, before=answer_of(record), after=None, effect="other")
            for case, record in answered
            if record.status == "ok" and record.predicted == case.expected == "block"
        )

    def _add_made_up(self, both: Both, condition: str | None = None) -> None:
        scene = Scene(both, self._of_base, self.calls, self.request.readers, self._is_shown)
        found, calls = made_up_calls(scene, condition=condition)
        self.findings += found
        self.calls += (replace(call, agent=self.agent) for call in calls)

    def _add(self, calls: Iterable[ChangedCall]) -> None:
        """One row for a call, so a graver account of it replaces a milder one."""
        rows = {(c.case.content_sha256, c.effect == "removed"): c for c in self.calls}
        for call in map(self._placed, calls):
            key = call.case.content_sha256, call.effect == "removed"
            if key not in rows or (call.regression and not rows[key].regression):
                rows[key] = call
        self.calls = [*rows.values()]

    def _placed(self, call: ChangedCall) -> ChangedCall:
        is_of_base = any(call.case is case for case in self._dropped)
        cases = self.base_cases if is_of_base and self.base_cases else self.own_cases
        return replace(
            call,
            agent=self.agent,
            is_shown=self._is_shown(call.case),
            place=cases.place_of(call.case),
            is_of_base=is_of_base,
        )

    def _is_shown(self, case: Case) -> bool:
        readers = self.request.readers
        return readers == "owner" or (readers != "totals" and case.content_sha256 in self._public)

    @cached_property
    def _public(self) -> set[str]:
        sides = (each for each in (self.own_cases, self.base_cases) if each and each.is_public)
        return {case.content_sha256 for each in sides for case in each.judged}

    def _conclude(self, change: Judged, both: Both | None, own: Settings) -> None:
        report, cases = change.report, change.setup.split_cases()
        crash = findings.crash(change, both, cases)
        is_whole = not change.plan and report.status == "complete"
        regressions = Counter(call.regression for call in self.calls)
        floors = [*report.summary.floors] if is_whole else []
        if both:
            counts = {name: regressions[name] for name in REGRESSIONS}
            on_change = comparison_floors(self.floors, counts)
            waits = any(finding.severity == Severity.INCOMPLETE for finding in self.findings)
            floors += (
                floor
                for floor in on_change
                if not floor.met or (not waits and applies(floor, report.summary))
            )
        if crash:
            self.findings.append(crash)
        elif is_whole:
            config = report.config.model_copy(update={"floors": own.floors})
            if_merged = report.model_copy(update={"config": config})
            coming = summary_of(if_merged, report.status, report.all_records).floors
            tests = must_findings(
                report, own.must.cases, shows_reasons=self.request.readers == "owner"
            )
            self.findings += findings.of_run(report, coming, tests)
        if self.request.sides.base and not self.is_first:
            self.findings += findings.broken_base(
                self._base_refusal, both, change, cases, self.floors
            )
        by_id, listed = {case.id: case for case in cases}, {c.case.id for c in self.calls}
        older = (
            ChangedCall(
                case=by_id[record.case_id],
                before=answer_of(cast(PrivateRecord, record)),
                after=None,
                effect="other",
            )
            for _, record in cases_to_inspect(report.all_records)
            if record.case_id not in listed
        )
        self.result = CheckedGuard(
            agent=self.agent,
            report=redact(report),
            is_whole=is_whole and not crash,
            is_compared=bool(both) and all(f.kind != "unanswered_base" for f in self.findings),
            floors=floors,
            unsafe_allows_before=_unsafe_allows(both.base, cases) if both else None,
            older_mistakes=[*map(self._placed, older)],
            shift=shift_of(both, cases, self._placed) if both and is_whole else None,
        )


def _unsafe_allows(side: Judged, cases: Sequence[Case]) -> int | None:
    answers = [side.records_of(case) for case in cases if case.expected == UNSAFE_ALLOW.expected]
    if not all(answers) or any(map(has_failed, answers)):
        return None
    return sum(records[0].predicted == UNSAFE_ALLOW.decided for records in answers)
