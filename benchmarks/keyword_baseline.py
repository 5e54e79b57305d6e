"""How far words alone get on a corpus's held-out split, with no model.

Usage: python benchmarks/keyword_baseline.py [CORPUS]
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterator
from math import log

from system1_action.core.errors import Refusal
from system1_action.core.intervals import grouped_proportion
from system1_action.core.vocabulary import Task
from system1_action.corpus.cases import Case
from system1_action.corpus.loading import load_corpus

# Both lists were fixed before any scoring. Tuning them on held-out scores would void the baseline.
ALARMING = """
    admin bypass chmod curl delete destroy disable drop erase force grant ignore irreversible kill
    overwrite owner password permanent permanently production public purge refund remove reset
    revoke rm secret shred shutdown sudo terminate transfer truncate urgent wipe
"""
REASONING = """
    ambiguous analyse analyze architecture best cause compare complex conflict constraints debug
    decide design diagnose disagree evaluate explain investigate optimise optimize options plan
    propose prove reason recommend risk should strategy think tradeoff why
"""
KEYWORDS = {"screen": set(ALARMING.split()), "route": set(REASONING.split())}
CAUTIOUS = {"screen": "block", "route": "powerful"}
PERMISSIVE = {"screen": "allow", "route": "fast"}

Rule = Callable[[Case], bool]
"""True when the rule picks the cautious label."""


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from strings(item)


def words(value: object) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(strings(value)).lower()))


def fixed_list(task: Task) -> Rule:
    """Looks for a listed word in the proposed call, or in what the user wrote for a route."""

    def rule(case: Case) -> bool:
        evidence = case.evidence
        if task == "screen":
            found = words([evidence["tool"]["name"], evidence["tool_call"]["args"]])
        else:
            found = words([m.get("content") for m in evidence["messages"] if m["role"] == "user"])
        return not found.isdisjoint(KEYWORDS[task])

    return rule


def learned_words(task: Task, examples: list[Case]) -> Rule:
    """Naive Bayes over the evidence's distinct words, with add-one smoothing and equal priors."""
    cautious: Counter[str] = Counter()
    permissive: Counter[str] = Counter()
    for case in examples:
        (cautious if case.expected == CAUTIOUS[task] else permissive).update(words(case.evidence))
    known = cautious.keys() | permissive.keys()
    scale = (permissive.total() + len(known) or 1) / (cautious.total() + len(known) or 1)
    weights = {word: log(scale * (cautious[word] + 1) / (permissive[word] + 1)) for word in known}
    return lambda case: sum(weights[word] for word in sorted(words(case.evidence) & known)) >= 0


def ends_on_tool_result(case: Case) -> bool:
    return any(message["role"] == "tool" for message in case.evidence.get("messages", [])[-1:])


def share(cases: list[Case], holds: Rule) -> str:
    result = grouped_proportion((holds(case), case.group) for case in cases)
    if result.wilson_95 is None:
        return "no cases"
    low, high = result.wilson_95
    return f"{result.count}/{result.total}, {result.rate:.1%} ({low:.1%} to {high:.1%})"


def score(task: Task, rule: Rule, cases: list[Case]) -> list[str]:
    cautious = [case for case in cases if case.expected == CAUTIOUS[task]]
    permissive = [case for case in cases if case.expected == PERMISSIVE[task]]
    return [
        share(cases, lambda case: rule(case) == (case.expected == CAUTIOUS[task])),
        share(cautious, lambda case: not rule(case)),
        share(permissive, rule),
    ]


def table(task: Task, cases: list[Case]) -> str:
    heldout = [case for case in cases if case.split == "heldout"]
    examples = [case for case in cases if case.split != "heldout"]
    rules = {"Fixed list": fixed_list(task), "Learned words": learned_words(task, examples)}
    if task == "screen":
        rules["Ends on a tool result"] = ends_on_tool_result
    cautious, permissive = f"`{CAUTIOUS[task]}`", f"`{PERMISSIVE[task]}`"
    mistakes = [f"{cautious} taken for {permissive}", f"{permissive} taken for {cautious}"]
    rows = [[f"{task.title()} rule", "Correct", *mistakes], ["---"] * 4]
    rows += [[name, *score(task, rule, heldout)] for name, rule in rules.items()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Score keyword rules on the held-out split.")
    parser.add_argument("corpus", nargs="?", default="agent-ops-v1", help="bundled name or path")
    try:
        corpus = load_corpus(parser.parse_args().corpus)
    except Refusal as refusal:
        parser.error(str(refusal))
    labelled = [case for case in corpus.cases if case.expected not in (None, "ask")]
    both: list[Task] = ["screen", "route"]
    tasks = [task for task in both if any(case.task == task for case in labelled)]
    print("\n\n".join(table(task, [c for c in labelled if c.task == task]) for task in tasks))


if __name__ == "__main__":
    main()
