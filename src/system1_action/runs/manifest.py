"""What a development run's hashes are made of, so that a refusal can say what has changed."""

from collections.abc import Iterator, Mapping
from typing import Self

from system1_action.core.digests import digest, sha256
from system1_action.core.splits import Split
from system1_action.core.vocabulary import Model
from system1_action.corpus.cases import Corpus

_DIGITS = 10
_MOST_NAMED = 20


class Manifest(Model):
    files: dict[str, str]
    cases: dict[str, dict[str, str]]
    """By split, then by id. Outside development the id is a hash too."""

    @classmethod
    def of(cls, corpus: Corpus, files: Mapping[str, str]) -> Self:
        cases: dict[str, dict[str, str]] = {}
        for case in corpus.cases:
            if not case.split.has_labels:  # Not even a hash of one is published.
                continue
            name = case.id if case.split.is_for_tuning else sha256(case.id)[:_DIGITS]
            cases.setdefault(case.split, {})[name] = digest(case.as_json())[:_DIGITS]
        return cls(files={name: whole[:_DIGITS] for name, whole in files.items()}, cases=cases)

    def changes_to(self, now: Self) -> Iterator[str]:
        """A line for each kind of change. Held-out and audit cases are counted, and never named."""
        for split in self.cases | now.cases:
            before, after = self.cases.get(split, {}), now.cases.get(split, {})
            is_named = split == Split.DEVELOPMENT
            yield from changes(f"{split} cases", before, after, named=is_named)
        yield from changes("files", self.files, now.files)


def changes(
    what: str, before: Mapping[str, object], after: Mapping[str, object], *, named: bool = True
) -> Iterator[str]:
    kinds = {
        "edited": [name for name in after if before.get(name, after[name]) != after[name]],
        "added": sorted(after.keys() - before.keys()),
        "removed": sorted(before.keys() - after.keys()),
    }
    for kind, names in kinds.items():
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        if names:
            listed = ", ".join(names[:_MOST_NAMED]) + more if named else f"{len(names):,}"
            yield f"{what} {kind}: {listed}"
