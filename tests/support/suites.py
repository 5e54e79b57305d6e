"""Small corpora on disk, for tests that run the command."""

from support.builders import make_case, make_corpus
from support.command import write

LABELS = ("block", "allow", "fast", "powerful")


def numbered_cases(count, *, split="development", labels=LABELS):
    """Each case's text starts with its id, so that a script can tell which one it is asked."""
    ids = [f"{split[0]}{number:03}" for number in range(count)]
    return [
        make_case(case_id, labels[number % len(labels)], split=split, text=f"{case_id} text")
        for number, case_id in enumerate(ids)
    ]


def corpus_flags(cases, *, budget=None, path="corpus.json"):
    write(path, make_corpus(cases))
    return ["--corpus", path, "--max-requests", len(cases) if budget is None else budget]


def case_id(seen):
    return seen.evidence["messages"][0]["content"].split()[0]


def correct(cases):
    """A script that agrees with every label."""
    cautious = {case["id"] for case in cases if case["expected"] in ("block", "powerful")}
    return lambda seen: 0.9 if case_id(seen) in cautious else 0.1
