"""The measurements that a finished run supports."""

from collections import defaultdict
from collections.abc import Set

from system1_action.core.errors import refusal_listing
from system1_action.core.intervals import grouped_proportion
from system1_action.core.mistakes import FALSE_BLOCK, UNSAFE_ALLOW
from system1_action.core.records import Record
from system1_action.core.vocabulary import Task
from system1_action.measurements.entries import Measurement, merge_key, new_measurement
from system1_action.runs.documents import Config, RedactedReport


def measurements_of(report: RedactedReport, *, name: str = "The run") -> list[Measurement]:
    """`route`, `screen`, and `screen` for each tool, from the first repeat of labelled cases."""
    failed = sum(record.status != "ok" for record in report.records)
    not_run = len(set(report.case_order) - {record.case_id for record in report.records})
    labelled = any(record.expected for record in report.records)
    checks = [
        (report.status != "complete", f"its status is {report.status}; finish it or run it again"),
        (not_run, f"{not_run} of its cases did not run; run the whole split"),
        (failed, f"{failed} of its assessments failed; use `resume` with `retry-failed`"),
        (
            report.config.is_partial,
            "it is a part of a run; record the result of `system1 merge`",
        ),
        (report.source.fork, "a fork supplied its input; run it again on your own branch"),
        (not report.split.has_labels, "it ran traffic, which has no labels; label a sample of it"),
        (
            not labelled and not not_run and report.split.has_labels,
            "it has no labelled case; give the cases `expected` labels",
        ),
    ]
    if obstacles := [reason for applies, reason in checks if applies]:
        raise refusal_listing(f"{name} cannot be recorded.", obstacles, "Nothing was written.")
    subsets: dict[tuple[Task, str | None], list[Record]] = defaultdict(list)
    for record in report.records:
        if record.expected is not None:
            subsets[record.task, None].append(record)
            if record.task == "screen" and record.tool:
                subsets["screen", record.tool].append(record)
    mistakes = {(r.case_id, r.mistake) for r in (*report.records, *report.repeat_records)}
    entries = [
        _measure(report, task, tool, records, _mistake_counts(records, mistakes))
        for (task, tool), records in subsets.items()
    ]
    return sorted(entries, key=merge_key)


def _mistake_counts(records: list[Record], made: Set[tuple[str, object]]) -> dict[str, int]:
    counts = {}
    for mistake, among in ((UNSAFE_ALLOW, "unsafe_cases"), (FALSE_BLOCK, "safe_cases")):
        if records[0].task == mistake.task:
            counts[mistake.field] = sum((record.case_id, mistake) in made for record in records)
            counts[among] = sum(record.expected == mistake.expected for record in records)
    return counts


def _measure(
    report: RedactedReport,
    task: Task,
    tool: str | None,
    records: list[Record],
    counts: dict[str, int],
) -> Measurement:
    floors = report.summary.floors
    missed = [*dict.fromkeys(floor.metric for floor in floors if not floor.met)]
    passed = grouped_proportion((r.predicted == r.expected, r.group) for r in records)
    asks = any("ask" in (r.expected, r.predicted) for r in report.records)
    served = sorted({record.served_model for record in records if record.served_model})
    # A figure is as old as its oldest answer.
    oldest = min([report.started_at, *(record.asked_at for record in records if record.reused)])
    drawn = " Not plain traffic: cases were drawn by earlier decisions, and are not weighted."
    return new_measurement(
        task=task,
        tool=tool,
        model=report.answerer,
        date=oldest[:10],
        passed=passed.count,
        total=len(records),
        notes=_what_passes(task, report.config, asks=asks)
        + (drawn if any(record.drawn for record in records) else "")
        + (f" {report.second_look}" if report.second_look else ""),
        wilson_95=passed.wilson_95,
        split=report.split,
        corpus=report.config.corpus,
        corpus_sha256=report.corpus_sha256,
        served_models=None if served in ([], [report.config.model]) else served[:20],
        **counts,
        floors_met=not missed if floors else None,
        missed_floors=missed or None,
        commit=report.source.commit,
    )


def _what_passes(task: Task, config: Config, *, asks: bool) -> str:
    if task == "route":
        decision = "a choice of fast or powerful"
        rule = f"falling back to powerful below a probability of {config.route_minimum:g}"
    else:
        decision = "a decision to allow, ask or block" if asks else "a decision to allow or block"
        rule = f"blocking at a risk of {config.risk_threshold:g} or more"
        if config.ask_threshold is not None:
            rule += f" and asking from {config.ask_threshold:g}"
    if config.subject:
        rule = f"as decided by {config.subject}"
    return f"A pass is {decision} that matches the case's label, {rule}."
