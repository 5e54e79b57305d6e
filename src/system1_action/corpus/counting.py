"""The table of how many cases each split has of each label."""

from collections import Counter
from collections.abc import Sequence

from system1_action.core.vocabulary import LABELS
from system1_action.corpus.cases import Case
from system1_action.corpus.splitting import SPLITS


def count_table(cases: Sequence[Case]) -> list[str]:
    if not cases:
        return []
    counts: Counter[tuple[str, str]] = Counter()
    for case in cases:
        counts.update((split, case.expected or "no label") for split in (case.split, "all"))
    every_label = (*LABELS["route"], "no label", *LABELS["screen"])
    labels = [label for label in every_label if counts["all", label]]
    rows = [["", *labels]] + [
        [split, *(f"{counts[split, label]:,}" for label in labels)]
        for split in (*SPLITS, "all")
        if any(counts[split, label] for label in labels)
    ]
    return [f"  {name:12}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in rows]
