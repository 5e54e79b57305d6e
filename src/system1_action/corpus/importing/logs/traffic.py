"""From log files to a corpus file, in memory that does not grow with the logs."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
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
from system1_action.corpus.importing.logs.exchanges import Exchange, Unusable
from system1_action.corpus.importing.logs.kinds import (
    WHAT_IS_READ,
    KindOfLog,
    kinds_of_log,
    records_within,
)
from system1_action.corpus.importing.logs.own_masks import note_masks
from system1_action.corpus.importing.logs.proposals import CaseMaker, Proposal, proposals
from system1_action.corpus.importing.logs.sampling import Sample
from system1_action.corpus.importing.logs.shelf import Shelf
from system1_action.corpus.importing.logs.streaming import read_records
from system1_action.corpus.importing.logs.tally import ImportTally
from system1_action.corpus.loading import (
    MAX_CASES,
    MAX_CORPUS_BYTES,
    examine_case,
    examine_header,
    load_corpus,
)
from system1_action.corpus.privacy import keep_out_of_git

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
    replace: bool


def import_logs(
    files: Sequence[Path], output: Path, options: LogOptions, on_progress: Callable[[int], object]
) -> tuple[int, list[str]]:
    """Writes the corpus. Gives the number of its cases, and all that was left out or changed."""
    header = _header(options)
    masker = _masker_with(options.masks)
    try:
        with closing(Shelf(masker)) as shelf:
            reader = _Reader(shelf, masker, options)
            for path in files:
                reader.read_file(path, on_progress)
            for exchange in shelf.left_for_later():
                reader.take(exchange)
            reader.refuse_emptiness()
            notes = reader.notes()
            if header.private:
                notes += keep_out_of_git(output, overwrite=options.replace)
            write_file(output, _encoded(header, shelf.cases()), overwrite=options.replace)
            note_masks(output, options.masks)
    except sqlite3.OperationalError as error:
        raise Refusal(
            f"The temporary file cannot be written ({error}). Set TMPDIR to a folder with room."
        ) from None
    return len(reader.sample.kept), notes


def imported_traffic(path: Path) -> Corpus | None:
    """The file's corpus if it has no labels, so that another import can make it again."""
    try:
        corpus = load_corpus(str(path))
    except Refusal:
        return None
    return None if any(case.split.has_labels for case in corpus.cases) else corpus


def _header(options: LogOptions) -> Corpus:
    header, problems = examine_header(
        {
            "version": options.version,
            "provenance": options.provenance or _PROVENANCE,
            "label_policy": {options.task: _POLICY},
            "private": not options.allow_git,
            "own_masks": len({*options.masks}),
        }
    )
    if header is None:
        raise refusal_listing("The corpus's header is not valid.", problems)
    return header


def _encoded(header: Corpus, entries: Iterator[bytes]) -> Iterator[bytes]:
    """The corpus as JSON, with one case a line."""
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
        self._tally = ImportTally(shelf)

    def read_file(self, path: Path, on_progress: Callable[[int], object]) -> None:
        kinds, before = kinds_of_log(self._shelf), self._tally.records
        for place, record in read_records(path, on_progress):
            self._shelf.place = place
            self._read(record, kinds)
        if self._tally.records == before:
            self._tally.unknown_files.append(str(path))

    def _read(self, record: Any, kinds: Sequence[KindOfLog]) -> None:
        with self._tally.skipping():
            if isinstance(record, Unusable):
                raise record
            for kind in kinds if isinstance(record, dict) else ():
                if kind.recognises(record):
                    self._tally.records += 1
                    for exchange in kind.read(record, self._shelf):
                        self.take(exchange)
                    return
            for inner in records_within(record):
                self._read(inner, kinds)

    def take(self, exchange: Exchange) -> None:
        self._tally.exchanges += 1
        with self._tally.skipping():
            for proposal in proposals(exchange, self._options.task):
                with self._tally.skipping():
                    if isinstance(proposal, Unusable):
                        raise proposal
                    self._offer(proposal)

    def _offer(self, proposal: Proposal) -> None:
        if not all(map(self._shelf.is_new, dict.fromkeys([proposal.identity, proposal.id]))):
            self._tally.repeats += 1
            return
        if (rank := self.sample.rank(proposal.id)) is not None:
            entry, is_shortened = self._maker.entry(proposal)
            content = _valid_json(entry)
            is_masked = MASK.encode() in content
            self.sample.add(
                rank, entry["time"], content, is_masked=is_masked, is_shortened=is_shortened
            )
        self._tally.found += 1

    def refuse_emptiness(self) -> None:
        if self.sample.kept:
            return
        fix, losses = "", self._tally.losses()
        if not self._tally.records:
            fix = f"Give {WHAT_IS_READ}. For a table of cases, leave out --logs."
        elif not (losses or self._tally.exchanges):
            fix = "No record is a request to a model in a known form."
            if self._tally.no_requests:
                fix += " Export the model's spans too."
        elif not losses and self._options.task == "screen":
            fix = "No reply proposes a call. For a case of each user turn, pass --task route."
        heading = f"The logs hold no usable {self._what}. No file was written."
        raise refusal_listing(heading, losses, fix)

    def notes(self) -> list[str]:
        kept, tally, options = self.sample.kept, self._tally, self._options
        notes = []
        if len(kept) < tally.found:
            is_cut = len(kept) < (options.sample or tally.found)
            notes.append(
                f"They are a random sample of {tally.found:,} {self._what}, with seed "
                f"{options.seed}{', because a corpus holds no more' if is_cut else ''}."
            )
        shortened = f"Cases without their oldest messages (--history-bytes {options.history_bytes})"
        counts = {
            f"Repeats of the same {self._what}, not counted again": tally.repeats,
            "Spans and runs that hold no request to a model, such as a tool's": tally.no_requests,
            shortened: sum(case.is_shortened for case in kept),
        }
        return [
            *notes,
            *(f"{what}: {count:,}." for what, count in counts.items() if count),
            *tally.losses(),
            f"Cases that hold {MASK}: {sum(case.is_masked for case in kept):,}. Masking can miss "
            "secrets, and leaves personal data in. Add patterns of your own with --mask.",
        ]


def _valid_json(entry: dict[str, Any]) -> bytes:
    """The case as JSON. One that a corpus would refuse is unusable, and costs no other."""
    case, problems = examine_case(entry)
    if case is None or problems:
        raise Unusable("the tool's name or definition is not one that a corpus can hold")
    try:
        content = canonical_json(case.as_json())
        from_json(b"[[%b]]" % content)  # as deep as it will lie in the corpus
    except ValueError:
        raise Unusable("a number is too large for JSON, or nesting passes 200 levels") from None
    return content


def _masker_with(own_patterns: Iterable[str]) -> Masker:
    try:
        return Masker([re.compile(pattern) for pattern in own_patterns])
    except re.error as error:
        raise Refusal(f"--mask: is not a regular expression ({error}). Correct it.") from None
