"""Measurements as readers see them: the most telling first, and stale ones marked."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from system1_action.corpus.loading import bundled_corpora, load_corpus
from system1_action.measurements.entries import Measurement, as_json, merge_key


@dataclass(frozen=True, slots=True)
class Listed:
    entry: Measurement
    stale: bool | None
    """None when the corpus is not at hand to compare with."""

    @property
    def standing(self) -> tuple[int, bool]:
        """Lower is more telling: unseen cases, then an unstated split, then tuned on."""
        return (0 if self.entry.held_out else 2 if self.entry.tuned_on else 1, bool(self.stale))

    def as_json(self) -> dict[str, Any]:
        return as_json(self.entry) | {"tuned_on": self.entry.tuned_on, "stale": self.stale}


def current_hashes(entries: Sequence[Measurement], corpora: Iterable[str]) -> dict[str, str]:
    """Today's hash by corpus version, for the bundled corpora in use and then the given ones."""
    in_use = {entry.corpus for entry in entries}
    names = [*(name for name in bundled_corpora() if name in in_use), *corpora]
    return {corpus.version: corpus.sha256 for corpus in map(load_corpus, names)}


def list_measurements(entries: Sequence[Measurement], hashes: Mapping[str, str]) -> list[Listed]:
    last_seen: dict[tuple[str, str], str] = {}
    newest: dict[str, str] = {}
    for entry in entries:
        if entry.corpus and entry.corpus_sha256:
            day, edition = entry.day, (entry.corpus, entry.corpus_sha256)
            last_seen[edition] = max(day, last_seen.get(edition, ""))
            newest[entry.corpus] = max(day, newest.get(entry.corpus, ""))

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
