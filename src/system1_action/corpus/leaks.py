"""Signs that a case's evidence gives its label away."""

from collections import defaultdict
from collections.abc import Iterable

from system1_action.corpus.cases import Case


def description_warnings(cases: Iterable[Case]) -> list[str]:
    """A column called `description` often describes the test, and then the model reads it."""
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
