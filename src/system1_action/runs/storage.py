"""Reading and writing the three documents."""

import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError, create_model
from pydantic_core import to_json

from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.files import MEGABYTE, decode_text, parse_json, read_json
from system1_action.core.large_json import read_large_object
from system1_action.core.migrations import format_of, migrate
from system1_action.core.records import Record
from system1_action.core.vocabulary import MUST, Model
from system1_action.runs.assembly import summary_of
from system1_action.runs.comparing import with_comparison_floors
from system1_action.runs.documents import Document, Evidence, RedactedReport, Report
from system1_action.runs.journal import journal_path, record_adapter, recover

MAX_REPORT_BYTES = 400 * MEGABYTE

_KINDS: dict[str, type[Document]] = {
    kind.model_fields["format"].default: kind for kind in (Report, RedactedReport, Evidence)
}
_RECORD_LISTS = ("records", "repeat_records", "probe_records")
_REPEATED_TEXTS = ("case_id", "case_sha256")
_RECORDS_PER_CHUNK = 1000


def read_document(path: Path, *, locked_by_caller: bool = False) -> Document:
    """Reads any of the three documents. A killed run's report is recovered from its journal."""
    if path.name and journal_path(path).exists():
        stored = _read(path) if path.exists() else None
        recovered = recover(path, locked_by_caller=locked_by_caller)
        if recovered and (stored is None or _is_behind(stored, recovered)):
            return recovered
    return _read(path)


def read_report(path: Path) -> Report | RedactedReport:
    """Reads a document with records, and refuses evidence."""
    document = read_document(path)
    if isinstance(document, Evidence):
        raise Refusal(
            f"{path}: holds only totals, and nothing per case. Give the report or the "
            "redacted report."
        )
    return document


def parse_document(content: bytes, *, name: str) -> Document:
    return validate_document(parse_json(decode_text(content, name=name), name=name), name=name)


def validate_document(value: Any, *, name: str) -> Document:
    """The document in parsed JSON. A report's figures are computed anew from its records."""
    stated, _ = format_of(value)
    today = next((known for known in _KINDS if known.startswith(f"{stated}/")), None)
    if today is None:
        raise Refusal(
            f"{name}: its `format` is not one of {', '.join(_KINDS)}. Give a file that "
            "`system1 run` or `system1 report` wrote, or upgrade if a newer version wrote it."
        )
    kind, value = _KINDS[today], migrate(value, today, name=name)
    try:
        if issubclass(kind, Evidence):
            return kind.model_validate(value)
        stored = _with_any_figures(kind).model_validate(value)
    except ValidationError as error:
        raise refusal_listing(
            f"{name}: is not a valid {today}.", describe_problems(error), "Restore the original."
        ) from None
    if problem := _incoherence(stored):
        raise Refusal(f"{name}: {problem}. Restore the original, or run again.")
    figures: dict[str, Any] = {
        "summary": summary_of(stored, stored.status, stored.all_records),
        "http_attempts": sum(record.http_attempts for record in stored.all_records),
    }
    return with_comparison_floors(kind.model_construct(**dict(stored) | figures))


def encode_document(document: Document) -> bytes:
    return b"".join(document_chunks(document))


def document_chunks(document: Document) -> Iterator[bytes]:
    """The JSON in pieces, a record to a line, so that a large report is never held twice."""
    if isinstance(document, Evidence):
        yield document.model_dump_json(indent=1).encode() + b"\n"
        return
    head = _head_of(document)
    for position, (name, value) in enumerate(head.items()):
        yield b"%b\n%b: " % (b"," if position else b"{", to_json(name))
        yield to_json(value, indent=1)
    del head  # It names every case, more than once.
    # The document's type decides what is written, even if it was handed private records.
    adapter = _adapter_for(type(document))
    for field in _RECORD_LISTS:
        records = getattr(document, field)
        yield b",\n%b: [" % to_json(field)
        for start in range(0, len(records), _RECORDS_PER_CHUNK):
            lines = map(adapter.dump_json, records[start : start + _RECORDS_PER_CHUNK])
            yield (b",\n " if start else b"\n ") + b",\n ".join(lines)
        yield b"\n]" if records else b"]"
    yield b"\n}\n"


def _head_of(report: Report | RedactedReport) -> dict[str, Any]:
    """All but the records, as JSON values."""
    if isinstance(report, RedactedReport):  # Its schema is the list of what may be published.
        return report.model_dump(mode="json", exclude={*_RECORD_LISTS})
    # Part by part, since the schema of the whole takes longer to build than a short run to write.
    return {name: _dumped(part) for name, part in report if name not in _RECORD_LISTS}


def _dumped(part: Any) -> Any:
    if isinstance(part, list):
        return [*map(_dumped, part)]
    return part.model_dump(mode="json") if isinstance(part, Model) else part


def _read(path: Path) -> Document:
    shrinkers = dict.fromkeys(_RECORD_LISTS, _lean_record) | {"case_order": _shared}
    large = read_large_object(path, shrinkers, limit=MAX_REPORT_BYTES)
    return validate_document(large or read_json(path, limit=MAX_REPORT_BYTES), name=str(path))


def _lean_record(entry: Any, head: dict[str, Any]) -> Record:
    """Validates one record, and interns the texts that another run of the same cases repeats."""
    kind = _KINDS.get(str(head.get("format")))
    if kind is None or not isinstance(entry, dict):
        raise ValueError("not a record of today's format")
    entry |= {name: _shared(entry[name]) for name in _REPEATED_TEXTS if name in entry}
    return _adapter_for(kind).validate_python(entry)


def _shared(value: Any, _: object = None) -> Any:
    return sys.intern(value) if isinstance(value, str) else value


@cache
def _adapter_for(kind: type[Document]) -> TypeAdapter[Record]:
    adapter: TypeAdapter[Any] = (
        record_adapter() if issubclass(kind, Report) else TypeAdapter(Record)
    )
    return adapter


def _is_behind(stored: Document, recovered: Report) -> bool:
    """Whether the journal knows more than the stored report, as it does after a kill."""
    return stored.run_id == recovered.run_id and (
        stored.status == "running" or stored.http_attempts < recovered.http_attempts
    )


@cache
def _with_any_figures(kind: type[Report | RedactedReport]) -> type[Report | RedactedReport]:
    """The model with any stored figures allowed. They are not used, and older shapes differ."""
    return create_model("Stored", __base__=kind, summary=(Any, None), http_attempts=(Any, None))


def _incoherence(report: Report | RedactedReport) -> str | None:
    records = report.all_records
    if len({record.key for record in records}) < len(records):
        return "one question has two records"
    if not {record.case_id for record in records if record.probe != MUST} <= {*report.case_order}:
        return "a record's case is not in case_order"
    if not all(record.is_coherent for record in records):
        return "a record's status, labels, probabilities and attempts do not fit together"
    return None
