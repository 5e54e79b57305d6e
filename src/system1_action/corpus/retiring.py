"""Moving spent held-out cases to `audit`."""

from collections.abc import Collection

from system1_action.core.splits import Split
from system1_action.corpus.cases import Corpus
from system1_action.corpus.positions import member, members


def with_their_groups(corpus: Corpus, spent_ids: Collection[str]) -> set[str]:
    """The spent held-out cases and their variants, which are no longer unseen either."""
    heldout = corpus.split(Split.HELDOUT)
    groups = {case.group for case in heldout if case.id in spent_ids} - {None}
    return {case.id for case in heldout if case.id in spent_ids or case.group in groups}


def move_to_audit(text: str, corpus: Corpus, ids: Collection[str]) -> str:
    """`text`, which `corpus` was parsed from, with nothing changed but those cases' splits."""
    pieces, copied = [], 0
    for case, span in zip(corpus.cases, members(text, member(text, "cases").start), strict=True):
        if case.id in ids:
            split = member(text, "split", span.start)
            pieces += [text[copied : split.start], '"audit"']
            copied = split.end
    return "".join([*pieces, text[copied:]])
