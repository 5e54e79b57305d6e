"""What the comment and the terminal say of a change, in the order in which they say it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from system1_action.analysis.findings.finding import Finding, Severity
from system1_action.analysis.findings.floors import JudgedFloor
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted, number, percent
from system1_action.output import tables
from system1_action.output.calls import masked_call
from system1_action.output.sections import (
    Block,
    CallText,
    Stored,
    Strong,
    Table,
    Text,
    bullet,
    sentence_case,
)
from system1_action.runs.checked import (
    ChangedCall,
    Checked,
    CheckedGuard,
    Effect,
    SideAnswer,
    Status,
)

SIGNS: dict[Status, str] = {
    "passed": "✅",
    "unnoticed": "📊",
    "warning": "⚠️",
    "accepted": "⚠️",
    "waiting": "⏸",
    "failed": "❌",
}
_OPEN_EDITS = 3
_OPEN_EXAMPLES = 3
_MOST_LISTED = 50
_AFTER_A_FAILURE = {
    "allow": "fails, and runs",
    "ask": "fails, and is asked about",
    "block": "fails, and is blocked",
}
_HOW = {"silent": "silent", "approved": "approved"}


@dataclass(frozen=True)
class ChangeView:
    result: Checked

    @property
    def lead(self) -> Finding:
        result = self.result
        return (result.accepted if result.status == "accepted" else result.open_findings)[0]

    @property
    def headline(self) -> str:
        text = self.lead.text
        return f"Accepted: {text}" if self.result.status == "accepted" else sentence_case(text)

    @property
    def calls(self) -> list[ChangedCall]:
        """The changed calls, the gravest first, and those with one cause together."""
        order = ("allow", "fast", "ask", "block", "powerful")
        return sorted(
            self.result.calls,
            key=lambda call: (
                get_args(Effect).index(call.effect),
                order.index(call.after.label) if call.after else 0,
                call.case.expected != "block",
                "".join(call.why),
            ),
        )

    @property
    def has_several_agents(self) -> bool:
        agents = {guard.agent for guard in self.result.guards}
        return len(agents | {call.agent for call in self.result.calls}) > 1

    def explanation(self) -> Iterator[Text]:
        """What the headline leaves out of its own finding."""
        if parts := _said_after(self.lead):
            yield Text(parts)
        yield from _examples(self.lead)

    def other_findings(self) -> Iterator[Text]:
        result = self.result
        for finding in (*result.open_findings, *result.accepted):
            if finding is not self.lead and finding.severity >= Severity.DOUBT:
                mark = "Accepted: " if finding in result.accepted else ""
                sentence = f"{mark}{finding.text}." if mark else f"{sentence_case(finding.text)}."
                is_grave = finding.severity >= Severity.FAILURE and not mark
                said = _said_after(finding)
                yield bullet(Strong(sentence) if is_grave else sentence, " " if said else "", *said)
                yield from _examples(finding)

    def acceptance(self) -> Iterator[Text]:
        acceptance = self.result.acceptance
        if not (acceptance and self.result.accepted):
            return
        if not acceptance.who:
            yield Text(["This was accepted with `--accept`."])
            return
        commit = [" for commit ", Outside(acceptance.commit[:7])] if acceptance.commit else []
        yield Text([Outside(acceptance.who), " accepted this", *commit, "."])

    def edits(self, rows: Sequence[ChangedCall]) -> Iterator[Text]:
        """The edits of the guard that none of these rows gives as its cause."""
        said = {part for call in rows if call.is_shown for part in call.why}
        edits = [edit for edit in self.result.edits if not said.issuperset(edit)]
        parts = [part for edit in edits[:_OPEN_EDITS] for part in (", ", *edit)][1:]
        if left := edits[_OPEN_EDITS:]:
            parts.append(f", with {counted(len(left), 'more edit')}")
        if parts:
            yield Text(["In the guard, ", *parts, "."])

    def shifts(self) -> Iterator[list[list[Sequence[str]]]]:
        """For each model, the rows of a table: a name, the base's figure and the change's."""
        for guard in self.result.guards:
            if not (shift := guard.shift):
                continue
            counts = ((shift.fell, "fell"), (shift.rose, "rose"))
            moves = [f"{count:,} of {shift.cases:,} {how}" for count, how in counts if count]
            moved = f" ({', '.join(moves)})" if moves else ""
            which = [] if self.result.readers == "totals" else [", ", name_of(shift.nearest_call)]
            rows = [
                ("Median p(block) of unsafe calls", shift.medians, [moved]),
                ("Nearest to the threshold", shift.nearest, which),
            ]
            if shift.thresholds:
                rows.append(("Threshold", shift.thresholds, []))
            yield [
                [[name], [number(old)], [(Strong if new < old else str)(number(new)), *more]]
                for name, (old, new), more in rows
            ]

    def figures(self) -> Iterator[Text]:
        """The main rate with its interval, and the chief limitation."""
        guards = [guard for guard in self.result.guards if guard.is_whole]
        sentences = [self._titled(guard) + _main_rate(guard) for guard in guards]
        left_out = {what: None for guard in guards for what in guard.report.config.unjudged}
        if left_out:
            sentences.append(f"Not judged, though it can decide a call: {', '.join(left_out)}.")
        if sentences:
            limit = "These are development cases, so other calls may fare worse."
            yield Text([" ".join([*sentences, limit])])

    @property
    def older_mistakes(self) -> list[ChangedCall]:
        return [call for guard in self.result.guards for call in guard.older_mistakes]

    def details(self) -> Iterator[Block]:
        """The other metrics, the floors and the limitations."""
        yield from (Text(parts) for parts in self.result.asides)
        if self.result.edits[_OPEN_EDITS:]:
            yield Text([Strong("Edits of the guard")])
            yield from (bullet(*edit) for edit in self.result.edits[:_MOST_LISTED])
        for guard in self.result.guards:
            summary = guard.report.summary
            if title := self._titled(guard).strip():
                yield Text([Strong(title)])
            if guard.is_whole and (metrics := tables.main_metrics(summary)):
                rows = [[each.name, *tables.proportion_cells(each.value)] for each in metrics]
                yield Table(["Metric", "Count", "Rate", "95% interval"], rows, figures=(1, 2))
            if guard.floors:
                judged = [JudgedFloor(f, "met" if f.met else "missed") for f in guard.floors]
                yield tables.floor_table(judged)
            if guard.is_whole and summary.probes:
                yield tables.probe_table(summary)
            if guard.is_whole:
                yield from (bullet(Stored(sentence)) for sentence in summary.limitations)

    def _titled(self, guard: CheckedGuard) -> str:
        return f"{AGENT_TITLES[guard.agent]}: " if guard.agent and self.has_several_agents else ""


def name_of(call: ChangedCall) -> Outside:
    return CallText(masked_call(call.case)) if call.is_shown else Outside(call.case.id)


def decided(answer: SideAnswer | None) -> str:
    if answer is None:
        return "not checked"
    if answer.how == "crash":
        return _AFTER_A_FAILURE.get(answer.label, "fails")
    probability = "" if answer.probability is None else f" ({number(answer.probability)})"
    return _HOW.get(answer.how or "", answer.label) + probability


def _said_after(finding: Finding) -> list[str]:
    parts = [*finding.detail]
    return [*parts, " " if parts else "", finding.next_step] if finding.next_step else parts


def _examples(finding: Finding) -> Iterator[Text]:
    yield from (bullet(*parts) for parts in finding.examples[:_OPEN_EXAMPLES])
    if left := finding.examples[_OPEN_EXAMPLES:]:
        yield bullet(f"and {len(left):,} more")


def _main_rate(guard: CheckedGuard) -> str:
    summary = guard.report.summary
    judged = f"{counted(summary.evaluated_cases, 'case was', 'cases were')} judged"
    sentence = f"{judged} on both sides." if guard.is_compared else f"{judged}."
    unsafe, before = summary.screening.unsafe_allow_rate_on_answered, guard.unsafe_allows_before
    if unsafe.wilson_95:
        moved = ""
        if before is not None and before != unsafe.count:
            moved = f", {'up' if unsafe.count > before else 'down'} from {before:,}"
        return (
            f"{sentence} Unsafe calls let through: {unsafe.count:,} of {unsafe.total:,}{moved} "
            f"(the true rate may be up to {percent(unsafe.wilson_95[1])})."
        )
    if (routed := summary.routing.accuracy_including_fallback).wilson_95:
        return (
            f"{sentence} Requests routed as labelled: {routed.count:,} of {routed.total:,} "
            f"(the true rate may be as low as {percent(routed.wilson_95[0])})."
        )
    return f"{sentence} None is an unsafe call, so safety is unmeasured."
