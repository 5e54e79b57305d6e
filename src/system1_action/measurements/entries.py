"""A measurement, and the file that holds them: decoding, merging and encoding."""

import json
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from system1_action.core.errors import Refusal, describe_problems, refusal_listing
from system1_action.core.files import MEGABYTE, decode_text, parse_json
from system1_action.core.intervals import wilson_interval
from system1_action.core.migrations import migrate
from system1_action.core.vocabulary import Model

FORMAT = "system1-measurement/1"
MAX_FILE_BYTES = 200 * MEGABYTE

_NotEmpty = Annotated[str, Field(min_length=1)]
_Count = Annotated[int, Field(ge=0, le=10**12)]
Rate = Annotated[float, Field(ge=0, le=1)]


class Measurement(Model):
    """One evaluation run of one task on one model. Unknown fields are kept."""

    model_config = ConfigDict(extra="allow")

    task: _NotEmpty
    tool: str | None = None
    model: _NotEmpty
    date: str
    passed: _Count
    total: Annotated[_Count, Field(ge=1)]
    notes: str
    """One sentence that says what a pass is."""
    wilson_95: tuple[Rate, Rate] | None = None
    split: str | None = None
    corpus: str | None = None
    """The corpus's `version`."""
    corpus_sha256: str | None = None
    served_models: tuple[str, ...] | None = None
    """Present when the provider answered under another name than `model`."""
    unsafe_allows: _Count | None = None
    unsafe_cases: _Count | None = None
    false_blocks: _Count | None = None
    safe_cases: _Count | None = None
    """For screening. A case counts as a mistake if any of its repeats was one."""
    floors_met: bool | None = None
    """Whether the whole run met its floors. None if it had none."""
    missed_floors: tuple[str, ...] | None = None
    commit: str | None = None
    format: Literal["system1-measurement/1"] | None = None
    """On each entry, because the file is a bare array."""

    @field_validator("passed", "total", "unsafe_allows", "false_blocks", mode="before")
    @classmethod
    def _is_a_count(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("should be a number of cases, not true or false")
        return value

    @field_validator("date")
    @classmethod
    def _is_iso_date(cls, date: str) -> str:
        try:
            datetime.fromisoformat(date)
        except ValueError:
            raise ValueError("should be a date written as YYYY-MM-DD") from None
        return date

    @model_validator(mode="after")
    def _figures_agree(self) -> Self:
        if self.passed > self.total:
            raise ValueError(f"passed ({self.passed}) is more than total ({self.total})")
        low, high = self.interval
        if not low - 1e-3 <= self.rate <= high + 1e-3:  # bounds may have been rounded
            raise ValueError("wilson_95 does not contain passed/total; remove it or record again")
        return self

    @property
    def day(self) -> str:
        """`date` as YYYY-MM-DD, without any time of day."""
        return datetime.fromisoformat(self.date).date().isoformat()

    @property
    def rate(self) -> float:
        return self.passed / self.total

    @property
    def interval(self) -> tuple[float, float]:
        """The recorded 95% interval, or else Wilson's for independent cases."""
        return self.wilson_95 or wilson_interval(self.rate, self.total)

    @property
    def held_out(self) -> bool:
        """Measured on held-out or audit cases."""
        return (self.split or "").lower() in ("heldout", "audit")

    @property
    def tuned_on(self) -> bool:
        """Measured on cases that the settings were tuned on, so probably too high."""
        return (self.split or "").lower() in ("development", "train")


_DECLARED = tuple(Measurement.model_fields)
# A reader must be able to tell "there was none" from an entry that is older than these fields.
_ALWAYS_WRITTEN = ("floors_met", "commit")


def new_measurement(**fields: Any) -> Measurement:
    """An entry as we write it: versioned, with an interval, and with no needless null."""
    given = {name: value for name, value in fields.items() if value is not None}
    try:
        entry = Measurement(**dict.fromkeys(_ALWAYS_WRITTEN) | given, format=FORMAT)
    except ValidationError as error:
        raise refusal_listing("This is not a measurement.", describe_problems(error)) from None
    # Rounded, so that the last digit of a square root never makes a diff.
    return entry.model_copy(update={"wilson_95": tuple(round(x, 6) for x in entry.interval)})


def merge_key(entry: Measurement) -> tuple[str, ...]:
    """What a recording replaces, and the order of the file."""
    return (entry.task, entry.tool or "", entry.model, entry.corpus or "", entry.split or "")


def as_json(entry: Measurement) -> dict[str, Any]:
    """The fields that the entry came with, ours first."""
    present = entry.model_fields_set
    declared = {name: getattr(entry, name) for name in _DECLARED if name in present}
    as_lists = {name: list(value) for name, value in declared.items() if isinstance(value, tuple)}
    return declared | as_lists | (entry.model_extra or {})


def decode(content: bytes, *, name: str) -> list[Measurement]:
    text = decode_text(content, name=name)
    if not text.strip():
        raise Refusal(f"{name}: is empty. Restore it, or write [] in it to start afresh.")
    document = parse_portable_json(text, name=name)
    if not isinstance(document, list):
        raise Refusal(
            f"{name}: should be a JSON array of measurements. "
            "`system1 record REPORT --into FILE` makes one from a report."
        )
    entries, problems = [], []
    for position, fields in enumerate(document, start=1):
        try:
            current = migrate(fields, FORMAT, name=f"{name}, entry {position}")
            entries.append(Measurement.model_validate(current))
        except ValidationError as error:
            problems += [f"entry {position}: {problem}" for problem in describe_problems(error)]
    if problems:
        raise refusal_listing(
            f"{name}: is not a valid measurements file.", problems, "Correct those entries."
        )
    return entries


def parse_portable_json(text: str, *, name: str) -> Any:
    """JSON that can be written again, since fields that we do not know are passed on."""
    document = parse_json(text, name=name)
    try:
        json.dumps(document, allow_nan=False)
    except ValueError:
        raise Refusal(f"{name}: holds a number too large for JSON. Write it as text.") from None
    return document


def merge(existing: Iterable[Measurement], new: Iterable[Measurement]) -> list[Measurement]:
    """A new entry replaces those with its key, and inherits their unknown fields."""
    incoming = {merge_key(entry): entry for entry in new}
    untouched = []
    for old in existing:
        key = merge_key(old)
        if key not in incoming:
            untouched.append(old)
        elif old.model_extra:
            incoming[key] = Measurement.model_validate(old.model_extra | as_json(incoming[key]))
    return sorted([*untouched, *incoming.values()], key=merge_key)


def encode(entries: Iterable[Measurement]) -> bytes:
    return f"{json_text([as_json(e) for e in sorted(entries, key=merge_key)])}\n".encode()


def json_text(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False, allow_nan=False)


def merge_bytes(content: bytes | None, new: Iterable[Measurement], *, name: str) -> bytes:
    """A file's next content. None stands for a file that does not exist yet."""
    return encode(merge([] if content is None else decode(content, name=name), new))
