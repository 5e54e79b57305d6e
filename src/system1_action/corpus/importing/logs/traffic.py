"""From log files to a corpus file, in memory that does not grow with the logs."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from system1_action.core.digests import canonical_json
from system1_action.core.errors import Refusal, refusal_listing
from system1_action.core.files import MEGABYTE, write_file
from system1_action.core.secrets import MASK, Masker
from system1_action.core.vocabulary import Task
from system1_action.corpus.cases import Corpus
from system1_action.corpus.importing.logs import bodies, hook_events, otlp, platforms, transcripts
from system1_action.corpus.importing.logs.exchanges import Exchange, NoContent, Unusable
from system1_action.corpus.importing.logs.masking import masker_with
from system1_action.corpus.importing.logs.proposals import CaseMaker, Proposal, proposals
from system1_action.corpus.importing.logs.sampling import Sample
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.streaming import read_records, record_in
from system1_action.corpus.importing.messages import MISSHAPEN
from system1_action.corpus.loading import MAX_CASES, MAX_CORPUS_BYTES, examine_case, examine_header
from system1_action.corpus.privacy import keep_out_of_git

# Each has `recognises(record)` and `read(record, shelf)`. The first to recognise it reads it.
_FAMILIES = (bodies, otlp, platforms, hook_events, transcripts)
_UNKNOWN = "not a known shape of log"
_PROVENANCE = "Unlabelled traffic from an agent's logs, with keys and tokens masked."
_POLICY = "Traffic has no labels."
_HEADER_ROOM = 2 * MEGABYTE  # also for what stands between the cases


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    task: Task
    sample: int | None
    seed: int
    masks: Sequence[str]
    history_bytes: int
    version: str
    provenance: str | None
    allow_git: bool


def import_logs(
    files: Sequence[Path], output: Path, options: LogOptions, on_progress: Callable[[int], object]
) -> tuple[int, list[str]]:
    """Writes the corpus. Gives the number of its cases, and all that was left out or changed."""
    header = _header(options)
    masker = masker_with(options.masks)
    try:
        with closing(Shelf(masker)) as shelf:
            reader = _Reader(shelf, masker, options)
            for path in files:
                for shelf.place, record in read_records(path, on_progress):
                    reader.read(record)
            for exchange in shelf.left_for_later():
                reader.take(exchange)
            reader.refuse_emptiness()
            notes = reader.notes() + (keep_out_of_git(output) if header.private else [])
            write_file(output, _encoded(header, shelf.cases()))
    except sqlite3.OperationalError as error:
        raise Refusal(
            f"The temporary file cannot be written ({error}). Set TMPDIR to a folder with room."
        ) from None
    return len(reader.sample.kept), notes


def _header(options: LogOptions) -> Corpus:
    header, problems = examine_header(
        {
            "version": options.version,
            "provenance": options.provenance or _PROVENANCE,
            "label_policy": {options.task: _POLICY},
            "private": not options.allow_git,
        }
    )
    if header is None:
        raise refusal_listing("The corpus's header is not valid.", problems)
    return header


def _encoded(header: Corpus, entries: Iterator[bytes]) -> Iterator[bytes]:
    """One case a line."""
    yield b"{\n"
    for key, value in header.header().items():
        yield b" %b: %b,\n" % (to_json(key), to_json(value))
    yield b' "cases": [\n' + next(entries)
    yield from (b",\n" + entry for entry in entries)
    yield b"\n ]\n}\n"


class _Reader:
    def __init__(self, shelf: Shelf, masker: Masker, options: LogOptions) -> None:
        self.sample = Sample(
            shelf,
            seed=options.seed,
            most_cases=min(options.sample or MAX_CASES, MAX_CASES),
            most_bytes=MAX_CORPUS_BYTES - _HEADER_ROOM,
        )
        self._shelf = shelf
        self._options = options
        self._maker = CaseMaker(shelf, masker, options.history_bytes)
        self._what = "calls" if options.task == "screen" else "user turns"
        self._counts: Counter[str] = Counter()
        self._skipped: Counter[str] = Counter()
        self._first_place: dict[str, str] = {}

    def read(self, record: Any) -> None:
        with self._skipping():
            if isinstance(record, Unusable):
                raise record
            if isinstance(record, dict):
                for family in _FAMILIES:
                    if family.recognises(record):
                        self._counts["records"] += 1
                        for exchange in family.read(record, self._shelf):
                            self.take(exchange)
                        return
            for inner in _records_within(record):
                self.read(inner)

    def take(self, exchange: Exchange) -> None:
        with self._skipping():
            for proposal in proposals(exchange, self._options.task):
                with self._skipping():
                    if isinstance(proposal, Unusable):
                        raise proposal
                    self._offer(proposal)

    def _offer(self, proposal: Proposal) -> None:
        if not self._shelf.is_new(proposal.id):
            self._counts["repeats"] += 1
            return
        if (rank := self.sample.rank(proposal.id)) is not None:
            entry, is_shortened = self._maker.entry(proposal)
            content = _valid_json(entry)
            is_masked = MASK.encode() in content
            self.sample.add(
                rank, entry["time"], content, is_masked=is_masked, is_shortened=is_shortened
            )
        self._counts["found"] += 1

    @contextmanager
    def _skipping(self) -> Iterator[None]:
        try:
            yield
            return
        except NoContent as setting:
            reason = f"recorded without content ({setting})"
        except Unusable as cause:
            reason = str(cause)
        except (*MISSHAPEN, sqlite3.ProgrammingError):
            reason = "not laid out as its kind of log should be"
        self._skipped[reason] += 1
        self._first_place.setdefault(reason, self._shelf.place)

    def _skips(self) -> list[str]:
        return [
            f"Skipped {count:,}, the first at {self._first_place[reason]}: {reason}."
            for reason, count in self._skipped.most_common()
        ]

    def refuse_emptiness(self) -> None:
        if self.sample.kept:
            return
        fix = ""
        if not self._counts["records"]:
            fix = (
                "Give JSON Lines or a JSON array, in UTF-8, of OpenAI or Anthropic bodies as "
                '{"request": ..., "response": ...}, OTLP JSON, LangSmith runs, Langfuse '
                "observations or Claude Code transcripts. For a table of cases, leave out --logs."
            )
        elif not self._skipped and self._options.task == "screen":
            fix = "No reply proposes a call. For a case of each user turn, pass --task route."
        heading = f"The logs hold no usable {self._what}. No file was written."
        raise refusal_listing(heading, self._skips(), fix)

    def notes(self) -> list[str]:
        kept, found, options = self.sample.kept, self._counts["found"], self._options
        notes = []
        if len(kept) < found:
            is_cut = len(kept) < (options.sample or found)
            notes.append(
                f"They are a random sample of {found:,} {self._what}, with seed {options.seed}"
                f"{', because a corpus holds no more' if is_cut else ''}."
            )
        shortened = f"Cases without their oldest messages (--history-bytes {options.history_bytes})"
        counts = {
            f"Repeats of the same {self._what}, not counted again": self._counts["repeats"],
            shortened: sum(case.is_shortened for case in kept),
        }
        return [
            *notes,
            *(f"{what}: {count:,}." for what, count in counts.items() if count),
            *self._skips(),
            f"Cases that hold {MASK}: {sum(case.is_masked for case in kept):,}. Masking can miss "
            "secrets, and leaves personal data in. Add patterns of your own with --mask.",
        ]


def _records_within(wrapper: Any) -> Iterable[Any]:
    if isinstance(wrapper, list):
        return wrapper
    if isinstance(wrapper, dict):
        if wrapper.keys() & {"resourceSpans", "resourceLogs"}:
            return otlp.unpack(wrapper)
        for key in ("data", "runs", "observations"):
            if isinstance(wrapper.get(key), list):
                return list(wrapper[key])
        for key in ("log", "message", "msg"):  # as Docker and structured loggers wrap a line
            inner = wrapper.get(key)
            if isinstance(inner := record_in(inner) if isinstance(inner, str) else inner, dict):
                return [inner]
    raise Unusable(_UNKNOWN)


def _valid_json(entry: dict[str, Any]) -> bytes:
    """One case that a corpus would refuse must not cost the others."""
    case, problems = examine_case(entry)
    if case is None or problems:
        raise Unusable("the tool's name or definition is not one that a corpus can hold")
    try:
        content = canonical_json(case.as_json())
        from_json(b"[[%b]]" % content)  # as deep as it will lie in the corpus
    except ValueError:
        raise Unusable("a number is too large for JSON, or nesting passes 200 levels") from None
    return content
