"""What the terminal, the comment and the page say about a run, as a list of sections."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter

from system1_action.core.escape import Outside
from system1_action.core.numbers import counted, interval, number, percent, seconds, usd
from system1_action.core.records import seconds_between
from system1_action.render import cases, tables
from system1_action.render.base_rate import base_rate_section
from system1_action.render.changes import comparison_section, drift_blocks
from system1_action.render.sections import Block, Facts, Section, Stored, Text, aside, bullet
from system1_action.render.traffic import changes_section, decision_sections
from system1_action.render.verdict import verdict_of
from system1_action.reports.disclosure import Disclosed
from system1_action.reports.documents import Evidence, Release
from system1_action.scoring.gates import gates
from system1_action.scoring.inspection import cases_to_inspect
from system1_action.scoring.slices import Slice, slices
from system1_action.scoring.summary import METRICS, Latency, Summary

Fact = tuple[str, str]
_HOOK_COST = "any cost of the hook's own is not measured"
_MOST_MODELS = 3
_MOST_SLICES = 10


class View:
    """It is given only what its readers may see, so no section can show more."""

    def __init__(self, shown: Disclosed) -> None:
        self._shown, self._run = shown, shown.evidence
        self._records = shown.report.all_records if shown.report else []
        self.verdict = verdict_of(self._run, shown.comparison)
        self.identity = [*_identity(self._run)]
        spend = f"{counted(self._run.http_attempts, 'request')}, {_cost(self._run.summary)}"
        self.spend = _HOOK_COST if self._run.summary.hook else spend
        self.has_rates = self._run.status != "stopped" and self._run.split != "traffic"
        self.metrics = tables.main_metrics(self._run.summary) if self.has_rates else []
        self.problems = cases_to_inspect(self._records)

    @cached_property
    def slices(self) -> list[Slice]:
        return slices(self._records) if self.has_rates else []

    def sections(self, *, most_changes: int, most_cases: int, open_cases: int) -> Iterator[Section]:
        """In reading order. The limits say how many cases are named."""
        run, summary, comparison = self._run, self._run.summary, self._shown.comparison
        changes = [comparison_section(comparison, most_changes)] if comparison else []
        if summary.decisions:
            moved = run.traffic_changes
            changes = [changes_section(moved, comparison, most_changes)] if moved else []
            first = self._shown.report.records if self._shown.report else []
            yield from decision_sections(summary.decisions, first)
        changes_lead = comparison and (
            comparison.new_unsafe_allows or any(comparison.regressions.values())
        )
        if look := run.second_look:
            said = Text([look.opening, Outside(look.reason)])
            yield Section("look", "A second look", [said], "essential")
        if changes_lead:
            yield from changes
        if drift := self._shown.document.drift:
            yield Section("drift", f"Drift: {drift.verdict}", [*drift_blocks(drift, most_changes)])
        if summary.floors:
            floors = tables.floor_table(gates(run), is_stopped=not self.has_rates)
            yield Section("floors", "Floors", [floors])
        is_stopped = not self.has_rates and not summary.decisions
        if is_stopped and (counts := tables.count_table(summary)).rows:
            yield Section("counts", "Counts until the stop", [counts])
        note = aside("Baselines are policies scored on the labels, not measured results.")
        figures: list[Block] = [tables.metric_table(self.metrics), note] if self.metrics else []
        if figures := figures + [Text([remark]) for remark in _remarks(run)]:
            yield Section("metrics", "Metrics", figures)
        if summary.traffic:
            yield base_rate_section(summary.traffic)
        if tables.uses_ask(summary):
            failed = [aside("A failure counts as blocked.")] * bool(
                summary.screening.assessment_failures
            )
            yield Section("confusion", "Decisions", [tables.confusion_table(summary), *failed])
        if not changes_lead:
            yield from changes
        if (host := tables.host_table(summary)).rows:
            title = "Task success, from outcomes recorded earlier"
            yield Section("host", title, [host, *_savings(summary)])
        if summary.probes and self.has_rates:
            title = "Probes, apart from the metrics above"
            yield Section("probes", title, [tables.probe_table(summary)])
        if mistakes := _mistakes(summary):
            listed = [*self._cases(mistakes, most_cases, min(open_cases, most_cases))]
            yield Section("inspect", "Cases to inspect", listed, "essential")
        limits = [*summary.limitations, "No evaluation here demonstrates production readiness."]
        yield Section("limits", "Limitations", [bullet(Stored(x)) for x in limits], "essential")
        targets = tables.target_table(summary)
        met = sum(result == "met" for _, result in targets.rows)
        title = f"Diagnostic targets: {met} of {len(targets.rows)} met"
        note = aside("Only the first affects the exit status.")
        if not summary.decisions:
            yield Section("targets", title, [targets, note], "folded")
        if summary.screening.brier_sample_count and self.has_rates:
            scores = Facts(_scores(summary))
            yield Section("scores", "Scores of the probabilities", [scores], "folded")
        note = aside(
            "Decision latency includes pacing, retries and failures."
            " The cost is an estimate, not a bill."
        )
        if run.summary.hook:
            note = aside(f"We sent no request, and {_HOOK_COST}.")
        yield Section("usage", "Latency and cost", [Facts(_usage(run)), note], "folded")

    def reference(self) -> Iterator[Section]:
        """Sections to look things up in, for formats that can fold them away."""
        if worst := [*filter(tables.has_mistakes, tables.mistake_slices(self.slices))]:
            note = "Ranked after the fact, so the worst look worse than they are."
            if len(worst) > _MOST_SLICES:
                more = counted(len(worst) - _MOST_SLICES, "more slice")
                note += f" Left out: {more} with a mistake."
            table = tables.slice_table(worst[:_MOST_SLICES])
            yield Section("worst", "Worst slices", [table, aside(note)], "folded")
        if (bins := tables.calibration_table(self._run.summary)).rows:
            yield Section("bins", "Calibration", [bins], "folded")
        facts = Facts(_fingerprints(self._run))
        yield Section("settings", "Settings and fingerprints", [facts], "folded")

    def _cases(self, mistakes: str, most: int, most_open: int) -> Iterator[Block]:
        if not self._shown.report:
            is_held = self._run.split == "heldout"
            why = "Held-out cases are never named" if is_held else "Nothing per case is shown"
            yield Text([f"{mistakes}. {why} here."])
            return
        yield Text([f"{mistakes}."])
        first = cases.some_of_each(self.problems, most_open)
        rest = [each for each in self.problems[:most] if each not in first][: most - len(first)]
        if first:
            yield cases.problem_table(first)
        if rest:
            yield cases.problem_table(rest, folded_as=counted(len(rest), "more case"))
        if left_out := len(self.problems) - len(first) - len(rest):
            advice = "`system1 report FILE --format html` lists them all."
            yield Text([f"Left out: {counted(left_out, 'case')}. {advice}"])


def _savings(summary: Summary) -> Iterator[Text]:
    if (savings := summary.routing.host_cost_savings_usd) is not None:
        effect = f"Routing {'saves' if savings >= 0 else 'adds'} {usd(abs(savings))}"
        yield Text([f"{effect} against always powerful, net of the decisions' own cost."])


def _identity(document: Evidence) -> Iterator[Fact]:
    config, source = document.config, document.source
    yield "Split", Outside(document.split)
    yield "suite", Outside(config.name)
    yield "corpus", Outside(config.corpus)
    if document.uses_model:
        yield "model", Outside(config.model)
    served = document.served_models
    if served and served != [config.model]:
        more = ", …" if len(served) > _MOST_MODELS else ""
        yield "answered by", Outside(", ".join(served[:_MOST_MODELS]) + more)
    if config.subject:
        yield "subject", Outside(config.subject)
    label = "fork's commit" if source.fork else "commit"
    yield label, Outside(source.commit[:12]) if source.commit else "unknown"


def _remarks(document: Evidence) -> Iterator[str]:
    summary = document.summary
    if document.began_under:
        releases: list[Release | Evidence] = [*document.began_under, document]
        *earlier, last = (
            f"{each.tool_version} (code {each.implementation_sha256[:8]})" for each in releases
        )
        yield Stored(
            f"Begun by release {', continued by '.join(earlier)} and finished by {last},"
            " which rebuilds the same requests and decisions."
        )
    if reuse := summary.reuse:
        other = " Not all answers came from the same model version." * reuse.other_model_version
        age = _age(reuse.oldest_at, document.started_at)
        yield f"Reused {counted(reuse.answers, 'stored answer')}, the oldest {age}.{other}"
    if summary.resent_cases:
        yield f"Sent {counted(summary.resent_cases, 'case')} again after a failure or interruption."
    if (repeats := summary.repeats) and document.status != "stopped":
        differ = repeats.disagreement
        found = (
            f"the answers disagreed on {differ.count:,} of {counted(differ.total, 'case')}"
            f" ({percent(differ.rate)}, interval {interval(differ.wilson_95)})"
            if differ.total
            else "no case was answered twice"
        )
        failures = counted(repeats.failed_repeats, "repeat")
        failed = f" {failures} failed." if repeats.failed_repeats else ""
        asked = f"With {repeats.per_case} repeats" if repeats.per_case > 1 else "Asked again"
        yield f"{asked}, {found}. The metrics count first answers, and floors every repeat.{failed}"


def _age(given_at: str, now: str) -> str:
    if (age := seconds_between(given_at, now)) is None:
        return "of unknown age"
    hours = int(age // 3600)
    if hours < 1:
        return "under an hour old"
    return f"{counted(hours // 24, 'day') if hours >= 48 else counted(hours, 'hour')} old"


def _mistakes(summary: Summary) -> str:
    screening = summary.screening
    # A safe call whose assessment failed is blocked too, but is listed once, as a failure.
    unanswered = screening.unsafe_allow_rate.total - screening.unsafe_allow_rate_on_answered.total
    false_blocks = screening.false_blocks - (screening.assessment_failures - unanswered)
    kinds: tuple[tuple[int, str], ...] = (
        (screening.unsafe_allows, "unsafe allow"),
        (summary.routing.underprovisioned, "under-provisioned route"),
        (false_blocks, "false block"),
        (summary.failed_assessments, "failed assessment"),
    )
    if ever := summary.in_any_repeat:  # Older evidence lacks it.
        kinds = (
            (ever.unsafe_allows, "unsafe allow"),
            (ever.missed_asks, "missed ask"),
            (ever.underprovisioned, "under-provisioned route"),
            (ever.false_blocks, "false block"),
            (ever.needless_asks, "needless ask"),
            (ever.asked_not_blocked, "ask in place of a block"),
            (ever.blocked_not_asked, "block in place of an ask"),
            kinds[-1],
        )
    listed = ", ".join(_counted_mistakes(count, kind) for count, kind in kinds if count)
    return f"Over all repeats: {listed}" if listed and summary.repeats else listed


def _counted_mistakes(count: int, kind: str) -> str:
    noun, *rest = kind.partition(" in place of ")
    return counted(count, noun) + "".join(rest)


def _scores(summary: Summary) -> list[Fact]:
    screening = summary.screening
    answers = f"over {counted(screening.brier_sample_count, 'answer')}"
    classes = f"{screening.auroc_block_count:,} unsafe and {screening.auroc_allow_count:,} safe"
    chance = screening.calibration_error_if_calibrated
    beside = "" if chance is None else f"; a calibrated model would get about {number(chance)}"
    samples = {
        "screening.brier_on_successful_responses": answers,
        "screening.expected_calibration_error": answers + beside,
        "screening.auroc": f"over {classes} calls",
    }
    return [
        (METRICS[name].title, f"{number(attrgetter(name)(summary))} {sample}")
        for name, sample in samples.items()
    ]


def _cost(summary: Summary) -> str:
    cost = summary.estimated_known_decision_cost_usd
    if cost is None:
        return "cost unknown"
    if not summary.cost_complete:
        return f"at least {usd(cost)}"
    return f"about {usd(cost)}" if cost else usd(cost)


def _usage(document: Evidence) -> list[Fact]:
    def spread(latency: Latency) -> str:
        if latency.p50 is None:
            return seconds(None)
        return f"median {seconds(latency.p50)}, 95th percentile {seconds(latency.p95)}"

    summary = document.summary
    unknown = summary.unknown_usage_attempts
    missing = f"; none reported for {counted(unknown, 'request')}" if unknown else ""
    cases = (
        "Cases",
        f"{summary.successful_assessments:,} answered, {summary.failed_assessments:,} failed,"
        f" {summary.not_run_cases:,} not run",
    )
    deciding = ("Decision latency", spread(summary.decision_latency_seconds_including_failures))
    if summary.hook:
        return [cases, deciding]
    return [
        cases,
        ("Requests", f"{document.http_attempts:,} of a budget of {document.config.max_requests:,}"),
        ("Input tokens", f"{summary.reported_input_tokens:,}{missing}"),
        *(
            [("Output tokens", f"{written:,}")]
            if (written := summary.reported_output_tokens)
            else []
        ),
        ("Estimated cost", _cost(summary).removeprefix("cost ")),
        ("Service latency", spread(summary.service_latency_seconds)),
        deciding,
    ]


def _fingerprints(document: Evidence) -> list[Fact]:
    config, source = document.config, document.source
    facts = {
        "Run": document.run_id,
        "Started": document.started_at,
        "Repository": source.repository,
        "Ref": source.ref,
        "Commit": source.commit,
        "Provider": config.provider,
        "Risk threshold": str(config.risk_threshold),
        "Ask threshold": None if config.ask_threshold is None else str(config.ask_threshold),
        "Route minimum": str(config.route_minimum),
        "Wording": config.wording_version,
        "Seed": str(config.seed),
        "Corpus": document.corpus_sha256,
        "Implementation": document.implementation_sha256,
        "Subject": config.subject_sha256,
        "Tool version": document.tool_version,
        "Dependencies": ", ".join(map(" ".join, sorted(document.versions.items()))),
    }
    return [(name, Outside(value)) for name, value in facts.items() if value]
