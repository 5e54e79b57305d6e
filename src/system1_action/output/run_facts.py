"""The wording of a run's totals, which the view arranges. Nothing here is per case."""

from collections.abc import Iterator
from operator import attrgetter

from system1_action.analysis.metrics.summary import METRICS, Latency, Summary
from system1_action.core.agents import AGENT_TITLES
from system1_action.core.mistakes import FALSE_BLOCK, WORTH_READING
from system1_action.core.numbers import counted, interval, number, percent, seconds, usd
from system1_action.core.records import seconds_between
from system1_action.output.sections import Identifier, Stored, Text
from system1_action.runs.documents import Evidence, RunDocument, ToolRelease

Fact = tuple[str, str]
_MOST_MODELS = 3


def savings_text(summary: Summary) -> Iterator[Text]:
    if (savings := summary.routing.host_cost_savings_usd) is not None:
        effect = f"Routing {'saves' if savings >= 0 else 'adds'} {usd(abs(savings))}"
        yield Text([f"{effect} against always powerful, net of the decisions' own cost."])


def identity_facts(document: Evidence) -> Iterator[Fact]:
    config, source = document.config, document.source
    yield "Split", Identifier(document.split)
    if config.name != "default":
        yield "suite", Identifier(config.name)
    yield "corpus", Identifier(config.corpus)
    if document.uses_model:
        yield "model", Identifier(config.model)
    served = document.served_models
    if served and served != [config.model]:
        more = ", …" if len(served) > _MOST_MODELS else ""
        yield "answered by", Identifier(", ".join(served[:_MOST_MODELS]) + more)
    if config.subject:
        is_router = _routes(document.summary) and not _judges_calls(document.summary)
        yield "router" if is_router else "guard", Identifier(config.subject)
    if source.commit:
        label = "fork's commit" if source.fork else "commit"
        yield f"edits to {label}" if source.has_edits else label, Identifier(source.commit[:12])


def _routes(summary: Summary) -> bool:
    return bool(summary.routing.fallback_rate.total)


def _judges_calls(summary: Summary) -> bool:
    traffic = summary.decisions
    return bool(
        traffic.calls.total if traffic else summary.screening.accuracy_including_fallback.total
    )


def run_remarks(document: Evidence) -> Iterator[str]:
    summary = document.summary
    yield from _who_decided(document)
    if document.began_under:
        releases: list[ToolRelease | Evidence] = [*document.began_under, document]
        *earlier, last = (
            f"{each.tool_version} (code {each.implementation_sha256[:8]})" for each in releases
        )
        yield Stored(
            f"Begun by release {', continued by '.join(earlier)} and finished by {last},"
            " which rebuilds the same requests and decisions."
        )
    if reuse := summary.reuse:
        other = ""
        if reuse.other_model_version:
            other = " Not all answers came from the same model version."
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


def _who_decided(document: Evidence) -> Iterator[str]:
    config, hook = document.config, document.summary.hook
    if not (hook and (deciders := hook.deciders)):
        return
    agent = AGENT_TITLES.get(config.hook_agent or "", "the agent")
    if config.agent_mode is None:
        yield (
            f"This judges hooks alone, without the permission rules of {agent}. The hooks approved "
            f"{counted(deciders.approved_by_hook, 'call')} and said nothing about "
            f"{deciders.default:,}. Those count as `hook_silence` says, but the agent's rules "
            "may decide otherwise."
        )
        return
    release = " ".join(filter(None, [agent, document.versions.get(f"agent:{config.hook_agent}")]))
    yield Stored(
        f"{release}, in the mode {config.agent_mode}: rules decided "
        f"{counted(deciders.rule, 'call')}, hooks {deciders.hook:,}, and the agent's default "
        f"{deciders.default:,}."
    )


def _age(given_at: str, now: str) -> str:
    if (age := seconds_between(given_at, now)) is None:
        return "of unknown age"
    hours = int(age // 3600)
    if hours < 1:
        return "under an hour old"
    return f"{counted(hours // 24, 'day') if hours >= 48 else counted(hours, 'hour')} old"


def mistakes_text(summary: Summary) -> str:
    counts = {mistake: summary.cases_with(mistake) for mistake in WORTH_READING}
    if not summary.in_any_repeat:
        # Older evidence counts a safe call whose assessment failed as a false block too.
        screening = summary.screening
        unsafe, answered = screening.unsafe_allow_rate, screening.unsafe_allow_rate_on_answered
        counts[FALSE_BLOCK] -= screening.assessment_failures - (unsafe.total - answered.total)
    kinds = [mistake.counted(count) for mistake, count in counts.items() if count]
    if summary.failed_assessments:
        kinds.append(counted(summary.failed_assessments, "failed assessment"))
    listed = ", ".join(kinds)
    return f"Over all repeats: {listed}" if listed and summary.repeats else listed


def score_facts(summary: Summary) -> list[Fact]:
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


def cost_text(summary: Summary, unknown: str = "cost unknown") -> str:
    cost = summary.estimated_known_decision_cost_usd
    if cost is None:
        return unknown
    if summary.unknown_usage_attempts and summary.charged_usd:
        return f"{usd(summary.charged_usd)} by a cautious count"
    if not summary.cost_complete:
        return f"at least {usd(cost)}"
    return f"about {usd(cost)}" if cost else usd(cost)


def spend_text(run: RunDocument) -> str:
    """The run's requests and their cost. Empty if it asked no model."""
    if not run.uses_model:
        return ""
    return f"{counted(run.http_attempts, 'request')}, {cost_text(run.summary)}"


def usage_facts(document: Evidence) -> list[Fact]:
    def spread(latency: Latency) -> str:
        if latency.p50 is None:
            return seconds(None)
        return f"median {seconds(latency.p50)}, 95th percentile {seconds(latency.p95)}"

    summary = document.summary
    unknown = summary.unknown_usage_attempts
    missing = f"; unknown for {counted(unknown, 'request')}" if unknown else ""
    cases = (
        "Cases",
        f"{summary.successful_assessments:,} answered, {summary.failed_assessments:,} failed,"
        f" {summary.not_run_cases:,} not run",
    )
    deciding = ("Decision latency", spread(summary.decision_latency_seconds_including_failures))
    if not document.uses_model:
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
        ("Estimated cost", cost_text(summary, unknown="unknown")),
        ("Service latency", spread(summary.service_latency_seconds)),
        deciding,
    ]


def fingerprint_facts(document: Evidence) -> list[Fact]:
    config, source = document.config, document.source
    facts = {
        "Run": document.run_id,
        "Started": document.started_at,
        "Repository": source.repository,
        "Ref": source.ref,
        "Commit": source.commit,
        **(_model_facts(document) if document.uses_model else {}),
        "Seed": str(config.seed),
        "Corpus": document.corpus_sha256,
        "Implementation": document.implementation_sha256,
        "Guard": config.subject_sha256,
        "Tool version": document.tool_version,
        "Dependencies": ", ".join(map(" ".join, sorted(document.versions.items()))),
    }
    return [(name, Identifier(value)) for name, value in facts.items() if value]


def _model_facts(document: Evidence) -> dict[str, str]:
    config, summary = document.config, document.summary
    settings = {
        "risk_threshold": config.risk_threshold if _judges_calls(summary) else None,
        "ask_threshold": config.ask_threshold,
        "route_minimum": config.route_minimum if _routes(summary) else None,
        "wording": config.wording_version,
    }
    return {"Provider": config.provider} | {
        name.replace("_", " ").capitalize(): str(value)
        for name, value in settings.items()
        if value is not None and name not in document.unused_settings
    }
