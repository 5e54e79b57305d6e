"""Building a report from records, for a finished run, a recovered one and a merge alike."""

from collections.abc import Iterable, Sequence

from system1_action.analysis.metrics.scoring import RunFacts, summarize
from system1_action.analysis.metrics.summary import Summary
from system1_action.core.records import PrivateRecord, Record
from system1_action.core.vocabulary import RunStatus, StopReason
from system1_action.runs.documents import (
    RedactedReport,
    Report,
    RunHeader,
)


def assemble_report(
    header: RunHeader,
    records: Iterable[PrivateRecord],
    *,
    status: RunStatus,
    finished_at: str | None,
    stop_reason: StopReason | None = None,
) -> Report:
    """The report of these records. Where several answer the same question, the last one counts."""
    position = {case_id: index for index, case_id in enumerate(header.case_order)}
    latest = sorted(
        {record.key: record for record in records}.values(),
        key=lambda record: (
            record.probe or "",
            record.repeat,
            position.get(record.case_id, 0),
            record.case_id,
        ),
    )
    # Every part is valid already, and a run that reads no report never needs this model's schema.
    return Report.model_construct(
        **dict(header),
        status=status,
        stop_reason=stop_reason,
        finished_at=finished_at,
        http_attempts=sum(record.http_attempts for record in latest),
        summary=summary_of(header, status, latest),
        records=[r for r in latest if r.repeat == 1 and r.probe is None],
        repeat_records=[r for r in latest if r.repeat != 1 and r.probe is None],
        probe_records=[r for r in latest if r.probe is not None],
    )


def summary_of(
    run: RunHeader | Report | RedactedReport, status: RunStatus, records: Sequence[Record]
) -> Summary:
    config = run.config
    facts = RunFacts(
        split=run.split,
        status=status,
        planned_cases=len(run.case_order),
        provider=config.provider,
        input_usd_per_million=config.input_usd_per_million,
        output_usd_per_million=config.output_usd_per_million,
        is_probability_stated=config.probability_from == "stated",
        floors=config.floors,
        traffic=config.traffic,
        repeats=config.repeats,
        hook_agent=config.hook_agent,
        unjudged=[*config.unjudged],
        left_out_cases=config.left_out_cases,
        has_subject=config.subject is not None,
        tools_can_ask="subject:pydantic-ai-slim" in run.versions,
        is_wording_unused=config.wording_version == "unused",
        publish_tools=config.publish_tools,
        is_part=config.is_partial,
        seen_in_development=run.seen_in_development,
    )
    return summarize(records, facts)
