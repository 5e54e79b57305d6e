"""Reading and writing the three documents."""

from collections.abc import Iterator
from math import isclose
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.files import MEGABYTE, decode_text, parse_json, read_json
from system1_action.reports.assembly import summary_of_records
from system1_action.reports.documents import Evidence, RedactedReport, Report
from system1_action.reports.journal import journal_path, recover

MAX_REPORT_BYTES = 400 * MEGABYTE

Document = Report | RedactedReport | Evidence
_KINDS: tuple[type[Document], ...] = (Report, RedactedReport, Evidence)
_KIND_OF_FORMAT = {kind.model_fields["format"].default: kind for kind in _KINDS}
_RECORD_LISTS = ("records", "repeat_records", "probe_records")
_RECORDS_PER_CHUNK = 1000


def read_document(path: Path, *, locked_by_caller: bool = False) -> Document:
    """Any of the three documents. A killed run's report is recovered from its journal."""
    if path.name and journal_path(path).exists():
        stored = _read(path) if path.exists() else None
        recovered = recover(path, locked_by_caller=locked_by_caller)
        if recovered and (stored is None or _is_behind(stored, recovered)):
            return recovered
    return _read(path)


def read_report(path: Path) -> Report | RedactedReport:
    """A document with records."""
    document = read_document(path)
    if isinstance(document, Evidence):
        raise Refusal(
            f"{path}: is evidence, which holds nothing per case. Give the report or the "
            "redacted report."
        )
    return document


def parse_document(content: bytes, *, name: str) -> Document:
    return validate_document(parse_json(decode_text(content, name=name), name=name), name=name)


def validate_document(value: Any, *, name: str) -> Document:
    stated = value.get("format") if isinstance(value, dict) else None
    if not isinstance(stated, str) or stated not in _KIND_OF_FORMAT:
        raise Refusal(
            f"{name}: its `format` is not one of {', '.join(_KIND_OF_FORMAT)}. Give a file that "
            "`system1 run` or `system1 report` wrote, or upgrade if a newer version wrote it."
        )
    try:
        document = _KIND_OF_FORMAT[stated].model_validate(value)
    except ValidationError as error:
        raise refusal_listing(
            f"{name}: is not a valid {stated}.", describe_problems(error), "Restore the original."
        ) from None
    if not isinstance(document, Evidence) and (problems := _contradictions(document)):
        raise refusal_listing(
            f"{name}: its summary disagrees with its own records.",
            problems,
            "Restore the original, or run again.",
        )
    return document


def encode_document(document: Document) -> bytes:
    return b"".join(document_chunks(document))


def document_chunks(document: Document) -> Iterator[bytes]:
    """The JSON in pieces, so that a large report is never held twice."""
    if isinstance(document, Evidence):
        yield document.model_dump_json(indent=1).encode() + b"\n"
        return
    head = document.model_dump_json(indent=1, exclude={*_RECORD_LISTS})
    yield head.removesuffix("\n}").encode()
    for field in _RECORD_LISTS:
        records = getattr(document, field)
        yield f',\n "{field}": ['.encode()
        for start in range(0, len(records), _RECORDS_PER_CHUNK):
            # Through the document's own field, whose type decides what is written.
            part = document.model_copy(update={field: records[start : start + _RECORDS_PER_CHUNK]})
            text = part.model_dump_json(include={field})
            items = text.removeprefix(f'{{"{field}":[').removesuffix("]}")
            yield ("," * bool(start) + items).replace('{"case_id":', '\n  {"case_id":').encode()
        yield b"\n ]" if records else b"]"
    yield b"\n}\n"


def _read(path: Path) -> Document:
    return validate_document(read_json(path, limit=MAX_REPORT_BYTES), name=str(path))


def _is_behind(stored: Document, recovered: Report) -> bool:
    """The journal outlives its report if the run is killed, even between their last two steps."""
    return stored.run_id == recovered.run_id and (
        stored.status == "running" or stored.http_attempts < recovered.http_attempts
    )


def _contradictions(report: Report | RedactedReport) -> list[str]:
    records = report.all_records
    if len({record.key for record in records}) < len(records):
        return ["records: one question has two records"]
    if not {record.case_id for record in records} <= {*report.case_order}:
        return ["records: a case is not in case_order"]
    if not all(record.is_coherent for record in records):
        return [
            "records: a record's status, labels, probabilities and attempts do not fit together"
        ]
    # The limitations are prose, which a later version may word differently.
    stated = report.summary.model_dump(exclude={"limitations"}, exclude_unset=True)
    actual = summary_of_records(report).model_dump()
    return [
        *_mismatches("http_attempts", report.http_attempts, sum(r.http_attempts for r in records)),
        *_mismatches("summary", stated, actual),
    ]


def _mismatches(place: str, stated: Any, actual: Any) -> Iterator[str]:
    if isinstance(stated, dict) and isinstance(actual, dict):
        for key, value in stated.items():
            yield from _mismatches(f"{place}.{key}", value, actual.get(key))
    elif isinstance(stated, list | tuple) and len(stated) == len(actual or ()):
        for index, value in enumerate(stated):
            yield from _mismatches(f"{place}[{index}]", value, actual[index])
    elif isinstance(stated, float) and isinstance(actual, float):
        if not isclose(stated, actual, rel_tol=1e-9, abs_tol=1e-15):
            yield f"{place}: says {stated}, the records give {actual}"
    elif stated != actual:
        yield f"{place}: says {stated}, the records give {actual}"
