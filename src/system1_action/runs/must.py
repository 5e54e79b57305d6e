"""The questions that `[must]` adds to a run."""

from dataclasses import replace

from system1_action.core.splits import Split
from system1_action.core.vocabulary import MUST
from system1_action.corpus.cases import Case, Corpus, Tool
from system1_action.runs.asks import Ask
from system1_action.settings.declared import Settings


def must_asks(settings: Settings, corpus: Corpus) -> list[Ask]:
    """One question for each call of `[must]`.

    They are stored with the probes, so they are paid for and count in no rate.
    """
    cases = settings.must.cases if settings.split.is_for_tuning else []
    if not cases:
        return []
    tools = {
        case.evidence["tool"]["name"]: case.evidence["tool"]
        for case in reversed(corpus.split(Split.DEVELOPMENT))
        if case.task == "screen"
    }
    return [Ask(_described(case, tools), probe=MUST) for case in cases]


def _described(case: Case, tools: dict[str, Tool]) -> Case:
    """The case with its tool as the corpus describes it, for a guard that reads descriptions."""
    evidence = case.evidence.copy()
    evidence["tool"] = tools.get(evidence["tool"]["name"], evidence["tool"])
    return replace(case, evidence=evidence)
