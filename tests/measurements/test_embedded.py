"""If one of these fails after a corpus changed, run `python benchmarks/record_local.py`."""

import json
from collections import Counter

from click.testing import CliRunner

from system1_action.cli.main import main
from system1_action.corpus.loading import bundled_corpora, load_corpus
from system1_action.measurements import load_measurements


def test_no_embedded_entry_is_stale_against_its_bundled_corpus():
    listed = json.loads(CliRunner().invoke(main, ["measurements", "--format", "json"]).stdout)

    assert {entry["stale"] for entry in listed} == {False}


def test_every_bundled_corpus_task_and_tool_is_measured_on_all_its_cases():
    cases = Counter()
    for corpus in map(load_corpus, bundled_corpora()):
        for case in corpus.split("development") + corpus.split("heldout"):
            cases[corpus.version, case.split, case.task, None] += 1
            if case.task == "screen":
                cases[corpus.version, case.split, case.task, case.evidence["tool"]["name"]] += 1

    assert {(e.corpus, e.split, e.task, e.tool): e.total for e in load_measurements()} == cases
