"""The two documents that may leave the machine, built from allow-lists."""

from collections.abc import Iterator
from typing import Any

from system1_action.analysis.drift.audit import DriftSummary
from system1_action.core.records import PrivateRecord, Record, public_fields, seconds_between
from system1_action.core.vocabulary import Model
from system1_action.runs.documents import Config, Evidence, RedactedReport, Report, RunDocument
from system1_action.runs.freeze import freeze_obstacles
from system1_action.runs.model_names import ModelNames, public_model_name


def redact(report: Report | RedactedReport, *, consume: bool = False) -> RedactedReport:
    """The report without request ids, addresses and reasons.

    `consume` empties `report` of its records on the way, so that they are never held twice.
    """
    if isinstance(report, RedactedReport):
        return report
    names = ModelNames(report.all_records)

    def each(records: list[PrivateRecord]) -> Iterator[PrivateRecord]:
        return _drained(records) if consume else iter(records)

    def public(record: PrivateRecord) -> Record:
        fields = public_fields(record)
        fields["served_model"] = record.served_model and names.public(record.served_model)
        if report.source.corpus_is_public is False:
            fields |= {"family": None, "tool": None}
        return Record(**fields)

    # Every part is valid already, and most runs never need this model's schema.
    return RedactedReport.model_construct(
        **_shared_fields(report),
        drift=report.drift,
        comparison=report.comparison,
        expects_baseline=report.expects_baseline,
        manifest=report.manifest,
        case_order=report.case_order,
        records=[*map(public, each(report.records))],
        repeat_records=[*map(public, each(report.repeat_records))],
        probe_records=[*map(public, each(report.probe_records))],
    )


def _drained(records: list[PrivateRecord]) -> Iterator[PrivateRecord]:
    records.reverse()
    while records:
        yield records.pop()


def private_records(report: Report | RedactedReport) -> list[PrivateRecord]:
    if isinstance(report, Report):
        return [*report.all_records]
    return [PrivateRecord(**public_fields(record)) for record in report.all_records]


def evidence_of(document: Report | RedactedReport | Evidence) -> Evidence:
    if isinstance(document, Evidence):
        return document
    names = ModelNames(document.all_records if isinstance(document, Report) else [])
    served = {record.served_model for record in document.all_records if record.served_model}
    obstacles, reuse = freeze_obstacles(document), document.summary.reuse
    return Evidence(
        **_shared_fields(document),
        drift=document.drift and DriftSummary(**_fields_of(DriftSummary, document.drift)),
        served_models=sorted(map(names.public, served))[:20],
        can_serve_as_freeze=not obstacles,
        freeze_obstacles=obstacles,
        oldest_answer_age_seconds=reuse and seconds_between(reuse.oldest_at, document.started_at),
    )


def _shared_fields(document: RunDocument) -> dict[str, Any]:
    shared = _fields_of(RunDocument, document)
    del shared["format"], shared["drift"]
    model = public_model_name(document.config.model)
    return shared | {"config": Config(**_fields_of(Config, document.config) | {"model": model})}


def _fields_of(allow_list: type[Model], value: Model) -> dict[str, Any]:
    return {name: getattr(value, name) for name in allow_list.model_fields}
