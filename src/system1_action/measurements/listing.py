"""Measurements as readers see them: the most telling first, and stale ones marked."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from system1_action.core.escape import one_line
from system1_action.core.mistakes import FALSE_BLOCK, UNSAFE_ALLOW
from system1_action.core.numbers import counted, interval
from system1_action.corpus.loading import bundled_corpora, load_corpus
from system1_action.measurements.entries import Measurement, as_json, merge_key
from system1_action.output.templating import render_template

Corpora = Sequence[str | os.PathLike[str]]
NOTICE = "Each figure is the result of an evaluation run, and describes only the cases of that run."
_SPLITS = {
    "heldout": "held-out",
    "audit": "audit",
    "development": "development (tuned on)",
    "train": "training (tuned on)",
}


@dataclass(frozen=True, slots=True)
class Listed:
    entry: Measurement
    stale: bool | None
    """None when the corpus is not at hand to compare with."""

    @property
    def standing(self) -> tuple[int, bool]:
        """Lower is more telling: unseen cases, then an unstated split, then tuned on."""
        return (0 if self.entry.held_out else 2 if self.entry.tuned_on else 1, bool(self.stale))

    @property
    def particulars(self) -> list[str]:
        return particulars(self.entry)

    def as_json(self) -> dict[str, Any]:
        return as_json(self.entry) | {"tuned_on": self.entry.tuned_on, "stale": self.stale}


def list_measurements(measurements: Iterable[Measurement], corpora: Corpora) -> list[Listed]:
    """Staleness is judged by the bundled corpora in use, and then by the given ones."""
    entries = list(measurements)
    in_use = {entry.corpus for entry in entries}
    names = [*(name for name in bundled_corpora() if name in in_use), *corpora]
    today = (load_corpus(os.fspath(name)) for name in names)
    hashes = {corpus.version: corpus.sha256 for corpus in today}
    hashed = sorted((e for e in entries if e.corpus_sha256), key=lambda entry: entry.day)
    last_seen = {(entry.corpus, entry.corpus_sha256): entry.day for entry in hashed}
    newest = {entry.corpus: entry.day for entry in hashed}

    def is_stale(entry: Measurement) -> bool | None:
        if not (entry.corpus and entry.corpus_sha256):
            return None
        if entry.corpus in hashes:
            return hashes[entry.corpus] != entry.corpus_sha256
        # Without the corpus, a later run under another hash still shows that it changed.
        superseded = last_seen[entry.corpus, entry.corpus_sha256] < newest[entry.corpus]
        return True if superseded else None

    listed = [Listed(entry, is_stale(entry)) for entry in entries]
    return sorted(listed, key=lambda one: (one.standing, merge_key(one.entry)))


def split_phrase(entry: Measurement) -> str | None:
    """None for a split that is absent, or is not one of ours."""
    return _SPLITS.get((entry.split or "").lower())


def particulars(entry: Measurement) -> list[str]:
    """What a count of passes hides: the grave mistakes, the floors and the commit."""
    facts = [
        mistake.counted(count) + (f" in {counted(cases, mistake.case)}" if cases else "")
        for mistake, count, cases in (
            (UNSAFE_ALLOW, entry.unsafe_allows, entry.unsafe_cases),
            (FALSE_BLOCK, entry.false_blocks, entry.safe_cases),
        )
        if count is not None and (count or cases != 0)
    ]
    if entry.floors_met is not None:
        names = f" ({', '.join(entry.missed_floors)})" if entry.missed_floors else ""
        facts.append("floors met" if entry.floors_met else f"floors missed{names}")
    if entry.commit:
        facts.append(f"commit {entry.commit[:7]}")
    return facts


def announcement(entry: Measurement) -> str:
    """One line for a terminal."""
    task = f"{entry.task} of {entry.tool}" if entry.tool else entry.task
    cases = ", ".join(filter(None, [entry.corpus, split_phrase(entry) or entry.split]))
    more = "".join(f"; {fact}" for fact in (cases, *particulars(entry)) if fact)
    return one_line(
        f"Measured: {task} with {entry.model}: {entry.passed}/{entry.total} passed "
        f"(95% interval {interval(entry.interval)}) in an evaluation run on {entry.day}"
        f"{more}. {entry.notes}",
        most=1000,
    )


def measurements_markdown(listed: Sequence[Listed]) -> str:
    # Many rows share a sentence, so each is printed once, under a number.
    notes = dict.fromkeys(one.entry.notes for one in listed)
    return render_template(
        "measurements.md.j2",
        sections=[
            ("Tasks", False, [one for one in listed if not one.entry.tool]),
            ("Tools", True, [one for one in listed if one.entry.tool]),
        ],
        notes={sentence: number for number, sentence in enumerate(notes, start=1)},
        notice=NOTICE,
        split_phrase=split_phrase,
    )
