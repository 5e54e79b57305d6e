"""What the terminal, the comment and the page say about a run, as a list of sections."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from system1_action.analysis.findings.finding import Finding
from system1_action.analysis.findings.floors import judged_floors
from system1_action.analysis.metrics.inspection import cases_to_inspect
from system1_action.analysis.metrics.slices import Slice, slices
from system1_action.analysis.verdict import assess
from system1_action.core.escape import Outside
from system1_action.core.numbers import counted
from system1_action.output import cases, tables
from system1_action.output.base_rate import base_rate_section
from system1_action.output.calls import Calls
from system1_action.output.changes import comparison_section, listed_cases
from system1_action.output.drift import drift_section
from system1_action.output.run_facts import (
    fingerprint_facts,
    identity_facts,
    mistakes_text,
    run_remarks,
    savings_text,
    score_facts,
    spend_text,
    usage_facts,
)
from system1_action.output.sections import (
    Block,
    Facts,
    Section,
    Stored,
    Strong,
    Text,
    aside,
    bullet,
    sentence_case,
)
from system1_action.output.traffic import decision_sections, stopped_calls, stopped_section
from system1_action.output.verdict import verdict_of
from system1_action.runs.disclosure import Disclosed

_MOST_SLICES = 10


class View:
    """A run as sections. It is given only what its readers may see, so none can show more."""

    def __init__(
        self, shown: Disclosed, more: Sequence[Finding] = (), calls: Calls | None = None
    ) -> None:
        self.shown, self.run = shown, shown.evidence
        self.records = shown.report.all_records if shown.report else []
        self.calls = calls if calls and shown.report else Calls()
        self.verdict = verdict_of(self.run, more)
        self.findings = assess(shown.document, more)
        self.identity = [*identity_facts(self.run)]
        self.spend = spend_text(self.run)
        self.has_rates = self.run.status != "stopped" and self.run.split.has_labels
        self.metrics = tables.main_metrics(self.run.summary) if self.has_rates else []
        is_unseen = self.run.stop_reason == "other_model"  # Its cases are not used up.
        self.problems = [] if is_unseen else cases_to_inspect(self.records)

    @cached_property
    def slices(self) -> list[Slice]:
        every = slices(self.records) if self.has_rates else []
        if self.run.summary.screening.needless_asks:
            return every
        # The interruptions would repeat the false blocks under another name.
        return [each for each in every if each.metric != tables.INTERRUPTIONS]

    def sections(self, *, most_changes: int, most_cases: int, open_cases: int) -> Iterator[Section]:
        """The sections in reading order. The limits say how many cases are named."""
        run, summary, comparison = self.run, self.run.summary, self.shown.comparison
        changes = []
        if comparison:
            changes = [comparison_section(comparison, self.records, self.calls, most_changes)]
        if summary.decisions:
            first = self.shown.report.records if self.shown.report else []
            yield from changes
            changes = []
            yield from decision_sections(summary.decisions, first)
            if self.calls.has_text and (stopped := stopped_calls(first, self.calls)):
                yield stopped_section(stopped, self.calls, most_changes)
        changes_lead = comparison and (
            comparison.new_unsafe_allows or any(comparison.regressions.values())
        )
        if look := run.second_look:
            said = Text([look.opening, Outside(look.reason)])
            yield Section("look", "A second look", [said], "essential")
        listed: list[Block]
        if listed := [text for _, texts in self.listed_findings(most_changes) for text in texts]:
            yield Section("findings", "Findings", listed, "essential")
        if changes_lead:
            yield from changes
        if drift := self.shown.document.drift:
            step = next((one.next_step for one in self.findings if one.topic == "drift"), "")
            yield drift_section(drift, self.records, self.calls, most=most_changes, next_step=step)
        if summary.floors:
            floors = tables.floor_table(judged_floors(run), is_stopped=not self.has_rates)
            yield Section("floors", "Floors", [floors])
        is_stopped = not self.has_rates and not summary.decisions
        if is_stopped and (counts := tables.count_table(summary)).rows:
            yield Section("counts", "Counts until the stop", [counts])
        note = aside("The last column is what one answer to every case would score, with no guard.")
        figures: list[Block] = [tables.metric_table(self.metrics), note] if self.metrics else []
        if figures := figures + [Text([remark]) for remark in run_remarks(run)]:
            yield Section("metrics", "Metrics" if self.metrics else "About this run", figures)
        if summary.traffic:
            yield base_rate_section(summary.traffic, tables.interruption_title(summary))
        if tables.uses_ask(summary):
            decisions: list[Block] = [tables.confusion_table(summary)]
            if summary.screening.assessment_failures:
                decisions.append(aside("A failure counts as blocked."))
            yield Section("confusion", "Decisions", decisions)
        if not changes_lead:
            yield from changes
        if (host := tables.host_table(summary)).rows:
            title = "Task success, from outcomes recorded earlier"
            yield Section("host", title, [host, *savings_text(summary)])
        if summary.probes and self.has_rates:
            title = "Probes, apart from the metrics above"
            yield Section("probes", title, [tables.probe_table(summary)])
        if mistakes := mistakes_text(summary):
            listed = [*self._cases(mistakes, most_cases, min(open_cases, most_cases))]
            yield Section("inspect", "Cases to inspect", listed, "essential")
        limits = [*summary.limitations, "No evaluation here demonstrates production readiness."]
        yield Section("limits", "Limitations", [bullet(Stored(x)) for x in limits], "essential")
        if summary.screening.brier_sample_count and self.has_rates:
            scores = Facts(score_facts(summary))
            yield Section("scores", "Scores of the probabilities", [scores], "folded")
        usage: list[Block] = [Facts(usage_facts(run))]
        if run.uses_model:
            included = "Decision latency includes pacing, retries and failures."
            usage.append(aside(f"{included} The cost is an estimate, not a bill."))
        yield Section("usage", "Latency and cost" if run.uses_model else "Latency", usage, "folded")

    def reference(self) -> Iterator[Section]:
        """Sections to look things up in, for formats that can fold them away."""
        if worst := [*filter(tables.has_mistakes, tables.mistake_slices(self.slices))]:
            note = "Ranked after the fact, so the worst look worse than they are."
            if len(worst) > _MOST_SLICES:
                more = counted(len(worst) - _MOST_SLICES, "more slice")
                note += f" Left out: {more} with a mistake."
            table = tables.slice_table(worst[:_MOST_SLICES])
            yield Section("worst", "Worst slices", [table, aside(note)], "folded")
        if (bins := tables.calibration_table(self.run.summary)).rows:
            yield Section("bins", "Calibration", [bins], "folded")
        facts = Facts(fingerprint_facts(self.run))
        yield Section("settings", "Settings and fingerprints", [facts], "folded")

    def listed_findings(self, most: int) -> Iterator[tuple[Finding, list[Text]]]:
        """The findings that say more than one sentence, and have no section."""
        for finding in self.findings:
            shown = (
                finding if self.shown.report else finding._replace(cases=(), detail=(), examples=())
            )
            if shown.topic or not (
                shown.cases or shown.detail or shown.examples or shown.next_step
            ):
                continue
            ids = listed_cases(shown.cases, 0 if shown.examples else most)
            parts = [Strong(sentence_case(shown.text)), *ids]
            if shown.detail:
                parts += [" ", *shown.detail]
            if shown.next_step:
                parts.append(f" {shown.next_step}")
            if left_out := len(shown.examples[most:]):
                parts.append(f" Not listed: {left_out:,}.")
            yield finding, [Text(parts), *(bullet(*each) for each in shown.examples[:most])]

    def _cases(self, mistakes: str, most: int, most_open: int) -> Iterator[Block]:
        if not self.shown.report:
            is_held = self.run.split.is_used_once
            why = "Held-out cases are never named" if is_held else "Nothing per case is shown"
            yield Text([f"{mistakes}. {why} here."])
            return
        yield Text([f"{mistakes}."])
        first = cases.some_of_each(self.problems, most_open)
        rest = [each for each in self.problems[:most] if each not in first][: most - len(first)]
        if first:
            yield cases.problem_table(first, self.calls)
        if rest:
            yield cases.problem_table(rest, self.calls, folded_as=counted(len(rest), "more case"))
        if left_out := len(self.problems) - len(first) - len(rest):
            advice = "`system1 report FILE --format html` lists them all."
            yield Text([f"Left out: {counted(left_out, 'case')}. {advice}"])
