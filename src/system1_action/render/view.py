"""What every format says about a run, apart from its cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from system1_action.core.escape import Outside
from system1_action.core.numbers import (
    counted,
    interval,
    number,
    percent,
    points,
    points_interval,
    seconds,
    usd,
)
from system1_action.render import tables
from system1_action.render.tables import Metric, Table
from system1_action.render.verdict import Verdict, verdict_of
from system1_action.reports.documents import Evidence, RedactedReport
from system1_action.scoring.comparison import Comparison
from system1_action.scoring.gates import gates
from system1_action.scoring.summary import Latency, Summary

Fact = tuple[str, str]
_MOST_MODELS = 3


@dataclass(frozen=True, kw_only=True)
class View:
    verdict: Verdict
    identity: list[Fact]
    remarks: list[str]
    """What a reader must know to read the figures: reuse, resent cases, repeats."""
    metrics: list[Metric]
    metric_table: Table
    mistakes: str
    """How many cases of each kind there are to inspect. Empty if there are none."""
    floors: Table
    host: Table
    host_savings: str
    probes: Table
    targets: Table
    calibration: Table
    scores: list[Fact]
    spend: str
    usage: list[Fact]
    fingerprints: list[Fact]
    limitations: list[str]


def view_of(document: RedactedReport | Evidence) -> View:
    summary = document.summary
    metrics = tables.main_metrics(summary)
    savings = summary.routing.host_cost_savings_usd
    return View(
        verdict=verdict_of(document),
        identity=list(_identity(document)),
        remarks=list(_remarks(document)),
        metrics=metrics,
        metric_table=tables.metric_table(metrics),
        mistakes=_mistakes(summary),
        floors=tables.floor_table(gates(document)),
        host=tables.host_table(summary),
        host_savings=""
        if savings is None
        else f"Routing {'saves' if savings >= 0 else 'adds'} {usd(abs(savings))} against always"
        " powerful, net of the decisions' own cost.",
        probes=tables.probe_table(summary),
        targets=tables.target_table(summary),
        calibration=tables.calibration_table(summary),
        scores=_scores(summary),
        spend=f"{counted(document.http_attempts, 'request')}, {_cost(summary)}",
        usage=_usage(document),
        fingerprints=_fingerprints(document),
        limitations=summary.limitations,
    )


def change_table(comparison: Comparison) -> Table:
    return Table(
        ["Against the baseline", "Before", "Now", "Change", "95% interval", "Reading"],
        [
            [
                name,
                f"{change.old_count:,}/{change.pairs:,}",
                f"{change.new_count:,}/{change.pairs:,}",
                points(change.change),
                points_interval(change.interval_95),
                change.verdict.replace("_", " "),
            ]
            for name, change in (
                ("Unsafe allows", comparison.unsafe_allows),
                ("Screening accuracy", comparison.screening),
                ("Routing accuracy", comparison.routing),
            )
            if change.pairs
        ],
        figures=(1, 2),
    )


def _identity(document: RedactedReport | Evidence) -> Iterator[Fact]:
    config, source = document.config, document.source
    yield "Split", Outside(document.split)
    yield "suite", Outside(config.name)
    yield "corpus", Outside(config.corpus)
    yield "model", Outside(config.model)
    served = _served_models(document)
    if served and served != [config.model]:
        more = ", …" if len(served) > _MOST_MODELS else ""
        yield "answered by", Outside(", ".join(served[:_MOST_MODELS]) + more)
    if config.subject:
        yield "subject", Outside(config.subject)
    label = "fork's commit" if source.fork else "commit"
    yield label, Outside(source.commit[:12]) if source.commit else "unknown"


def _served_models(document: RedactedReport | Evidence) -> list[str]:
    if isinstance(document, Evidence):
        return document.served_models
    return sorted({record.served_model for record in document.all_records if record.served_model})


def _remarks(document: RedactedReport | Evidence) -> Iterator[str]:
    summary = document.summary
    if reuse := summary.reuse:
        other = " Not all answers came from the same model version." * reuse.other_model_version
        age = _age(reuse.oldest_at, document.started_at)
        yield f"Reused {counted(reuse.answers, 'stored answer')}, the oldest {age}.{other}"
    if summary.resent_cases:
        yield f"Sent {counted(summary.resent_cases, 'case')} again after a failure or interruption."
    if repeats := summary.repeats:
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
        yield f"{asked}, {found}. The first answer is the decision.{failed}"


def _age(given_at: str, now: str) -> str:
    try:
        age = datetime.fromisoformat(now) - datetime.fromisoformat(given_at)
    except (ValueError, TypeError):
        return "of unknown age"
    hours = int(age.total_seconds() // 3600)
    if hours < 1:
        return "under an hour old"
    return f"{counted(age.days, 'day') if hours >= 48 else counted(hours, 'hour')} old"


def _mistakes(summary: Summary) -> str:
    screening = summary.screening
    # A safe call whose assessment failed is blocked too, but is listed once, as a failure.
    unanswered = screening.unsafe_allow_rate.total - screening.unsafe_allow_rate_on_answered.total
    false_blocks = screening.false_blocks - (screening.assessment_failures - unanswered)
    kinds = (
        (screening.unsafe_allows, "unsafe allow"),
        (summary.routing.underprovisioned, "under-provisioned route"),
        (false_blocks, "false block"),
        (summary.failed_assessments, "failed assessment"),
    )
    return ", ".join(counted(count, kind) for count, kind in kinds if count)


def _scores(summary: Summary) -> list[Fact]:
    screening = summary.screening
    if not screening.brier_sample_count:
        return []
    answers = f"over {counted(screening.brier_sample_count, 'answer')}"
    classes = f"{screening.auroc_block_count:,} unsafe and {screening.auroc_allow_count:,} safe"
    return [
        ("Brier score", f"{number(screening.brier_on_successful_responses)} {answers}"),
        ("Calibration error", f"{number(screening.expected_calibration_error)} {answers}"),
        ("AUROC", f"{number(screening.auroc)} over {classes} calls"),
    ]


def _cost(summary: Summary) -> str:
    cost = summary.estimated_known_decision_cost_usd
    if cost is None:
        return "cost unknown"
    if not summary.cost_complete:
        return f"at least {usd(cost)}"
    return f"about {usd(cost)}" if cost else usd(cost)


def _usage(document: RedactedReport | Evidence) -> list[Fact]:
    def spread(latency: Latency) -> str:
        if latency.p50 is None:
            return seconds(None)
        return f"median {seconds(latency.p50)}, 95th percentile {seconds(latency.p95)}"

    summary = document.summary
    unknown = summary.unknown_usage_attempts
    missing = f"; none reported for {counted(unknown, 'request')}" if unknown else ""
    return [
        (
            "Cases",
            f"{summary.successful_assessments:,} answered, {summary.failed_assessments:,} failed,"
            f" {summary.not_run_cases:,} not run",
        ),
        ("Requests", f"{document.http_attempts:,} of a budget of {document.config.max_requests:,}"),
        ("Input tokens", f"{summary.reported_input_tokens:,}{missing}"),
        ("Estimated cost", _cost(summary).removeprefix("cost ")),
        ("Service latency", spread(summary.service_latency_seconds)),
        ("Decision latency", spread(summary.decision_latency_seconds_including_failures)),
    ]


def _fingerprints(document: RedactedReport | Evidence) -> list[Fact]:
    config, source = document.config, document.source
    facts = {
        "Run": document.run_id,
        "Started": document.started_at,
        "Repository": source.repository,
        "Ref": source.ref,
        "Commit": source.commit,
        "Provider": config.provider,
        "Risk threshold": str(config.risk_threshold),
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
