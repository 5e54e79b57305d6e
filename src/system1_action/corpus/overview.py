"""What an import says of its cases: their counts, and signs that they give a label away."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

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


def description_warnings(cases: Iterable[Case]) -> list[str]:
    """Warns of each tool whose description differs between cases.

    A column called `description` often describes the test, and then the model reads it.
    """
    descriptions = defaultdict(set)
    for case in cases:
        tool = case.evidence.get("tool")
        if tool and tool.get("description") and case.expected:
            descriptions[tool["name"]].add(tool["description"])
    return [
        f"the description of the tool `{name}` differs from case to case ({len(texts):,} texts), "
        "and the model is shown it; if it describes the test, it gives the label away, "
        "so leave it out (on import: --map description=)"
        for name, texts in descriptions.items()
        if len(texts) > 1
    ]
