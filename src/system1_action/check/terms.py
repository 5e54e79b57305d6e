"""A side's settings and cases, read as data."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import inf
from pathlib import Path
from typing import Any

from system1_action.check.sides import Side
from system1_action.core.errors import Refusal
from system1_action.core.files import decode_text, parse_json, read_text
from system1_action.core.intervals import Floor
from system1_action.core.splits import Split
from system1_action.corpus.cases import Case, Corpus
from system1_action.corpus.loading import (
    IMPORTED_SUFFIXES,
    MAX_CORPUS_BYTES,
    bundled_corpora,
    corpus_path,
    parse_corpus,
)
from system1_action.corpus.positions import line_numbers, member, members
from system1_action.settings.declared import Settings
from system1_action.settings.loading import (
    DEFAULT_CONFIG,
    MAX_CONFIG_BYTES,
    combine_settings,
    parse_config,
)


@dataclass(frozen=True)
class Cases:
    """A side's corpus, and where it stands."""

    corpus: Corpus
    is_public: bool
    file: str | None = None
    """From the top of the repository. None for a bundled corpus."""
    text: str = ""

    @cached_property
    def judged(self) -> list[Case]:
        return self.corpus.split(Split.DEVELOPMENT)

    def place_of(self, case: Case) -> tuple[str, int] | None:
        if not (self.file and self.is_public and case.id in self._lines):
            return None
        return self.file, self._lines[case.id]

    @cached_property
    def _lines(self) -> dict[str, int]:
        spans = [*members(self.text, member(self.text, "cases").start)]
        ids = (case.id for case in self.corpus.cases)
        return dict(zip(ids, line_numbers(self.text, spans), strict=True))


def config_of(flags: Mapping[str, Any]) -> Path:
    return Path(flags.get("config") or DEFAULT_CONFIG)


def settings_of(side: Side, flags: Mapping[str, Any]) -> Settings:
    """What the side's `system1.toml`, if it has one, and the flags come to."""
    path = config_of(flags)
    content = side.read(path, limit=MAX_CONFIG_BYTES)
    own = parse_config(decode_text(content or b"", name=str(path)), name=str(path))
    if "corpus" in own and own["corpus"] not in bundled_corpora():
        if "\0" in own["corpus"]:
            raise Refusal(f"{path}: `corpus` is no name of a file. Correct it there.")
        own["corpus"] = os.path.normpath(path.parent / own["corpus"])
    return combine_settings(own, flags)


def cases_of(side: Side, name: str, *, is_private: bool) -> Cases:
    """With `is_private`, a refusal may quote a corpus that is not committed."""
    if name in bundled_corpora():
        text = read_text(corpus_path(name), limit=MAX_CORPUS_BYTES)
        return Cases(parse_corpus(parse_json(text, name=name), name=name), is_public=True)
    content = side.read(name, limit=MAX_CORPUS_BYTES)
    if content is None or Path(name).suffix.lower() in IMPORTED_SUFFIXES:
        raise Refusal(
            f"{name}: no such corpus. Name a JSON file (`system1 corpus import` makes one) or "
            f"one of: {', '.join(bundled_corpora())}."
        )
    text, is_public = decode_text(content, name=name), side.is_committed(name)
    corpus = parse_corpus(
        parse_json(text, name=name), name=name, names_keys=is_public or is_private
    )
    return Cases(corpus, is_public and not corpus.private, side.checkout.from_top(name), text)


def loosened_floors(base: Mapping[str, Floor], change: Mapping[str, Floor]) -> list[str]:
    """The metrics whose floor the change removes or makes easier to meet."""
    return [metric for metric, floor in base.items() if _is_looser(change.get(metric), floor)]


def _is_looser(new: Floor | None, old: Floor) -> bool:
    def ends(floor: Floor) -> tuple[float, float]:
        return -inf if floor.min is None else floor.min, inf if floor.max is None else floor.max

    if new is None or (old.on, new.on) == ("bound", "rate"):
        return True
    return ends(new)[0] < ends(old)[0] or ends(new)[1] > ends(old)[1]
