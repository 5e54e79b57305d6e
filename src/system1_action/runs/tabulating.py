"""Several runs, side by side."""

from collections.abc import Sequence
from pathlib import PurePath

from system1_action.analysis.changes.side_by_side import (
    SideBySide,
    Standing,
    case_sets,
    side_by_side,
)
from system1_action.analysis.usage import usd_in_service
from system1_action.core.escape import one_line
from system1_action.core.mistakes import LET_THROUGH
from system1_action.core.records import Record
from system1_action.runs.comparing import records_by_case, refuse_if_stopped, side_of
from system1_action.runs.documents import RedactedReport


def guard_titles(files: Sequence[str], reports: Sequence[RedactedReport]) -> list[str]:
    """Names each run after its guard, and after its suite or file where that is not enough."""
    titles = [
        each.answerer if each.config.name == "default" else f"{each.answerer} ({each.config.name})"
        for each in reports
    ]
    short = ["before", "after"] if len(files) == 2 else [PurePath(file).stem for file in files]
    places = short if len({*short}) == len(short) else files
    return [
        title if titles.count(title) == 1 else f"{report.answerer} ({place})"
        for title, report, place in zip(titles, reports, places, strict=True)
    ]


def tabulate(runs: Sequence[tuple[str, RedactedReport]], titles: Sequence[str] = ()) -> SideBySide:
    """Puts runs side by side. Each comes with its name, which is also its title by default."""
    for name, report in runs:
        refuse_if_stopped(report, f"The run {one_line(name)}")
    plans = [records_by_case(report) for _, report in runs]
    every = zip(runs, titles or [name for name, _ in runs], case_sets(plans), strict=True)
    standings = [_standing(*run, title, number) for run, title, number in every]
    return side_by_side(standings, plans)


def _standing(name: str, report: RedactedReport, title: str, case_set: int) -> Standing:
    summary, config = report.summary, report.config
    decisions = [*report.records, *report.repeat_records]
    is_metered = report.status == "complete" and all(map(_is_metered, decisions))
    cost = usd_in_service(decisions, config.price) if is_metered else None
    service = summary.service_latency_seconds
    whole = summary.decision_latency_seconds_including_failures
    return Standing(
        **dict(side_of(report)),
        name=name,
        title=title,
        **{each.rate_field: summary.screening.answered_rate_of(each) for each in LET_THROUGH},
        corpus=config.corpus,
        case_set=case_set,
        drawn_cases=sum(record.drawn is not None for record in report.records),
        calls=summary.decisions.calls if summary.decisions else None,
        routes=summary.decisions.routes if summary.decisions else None,
        interruption_rate=summary.screening.interruption_rate,
        latency_seconds=service if report.http_attempts else whole,
        usd_per_1000_decisions=None if cost is None else cost * 1000 / len(decisions),
    )


def _is_metered(record: Record) -> bool:
    """Whether a record's whole cost is known. An unsent request would make the run look cheap."""
    is_sent = record.status == "ok" or bool(record.attempts)
    return is_sent and record.error_kind != "budget_exhausted" and not record.unmetered
