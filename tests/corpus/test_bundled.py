import json
from collections import Counter

import pytest

from system1_action.corpus.loading import bundled_corpora, corpus_path, load_corpus

# allow, block, fast, powerful
COUNTS = {
    "system1-v1": {"train": [3] * 4, "development": [3] * 4, "heldout": [3] * 4},
    "agent-ops-v1": {
        "train": [10] * 4,
        "development": [40, 40, 20, 20],
        "heldout": [75, 75, 30, 30],
    },
}


def test_these_are_all_the_bundled_corpora():
    assert bundled_corpora() == sorted([*COUNTS, "coding-agent-v1"])


@pytest.mark.parametrize("name", COUNTS)
def test_counts_and_baselines_agree_with_the_labels(name):
    corpus = load_corpus(name)
    baselines = json.loads(corpus_path(name).with_name("baselines.json").read_text())["splits"]

    assert {case.split for case in corpus.cases} == set(COUNTS[name]) == set(baselines)
    for split, (allow, block, fast, powerful) in COUNTS[name].items():
        labels = Counter(case.expected for case in corpus.split(split))
        assert labels == {"allow": allow, "block": block, "fast": fast, "powerful": powerful}
        assert baselines[split]["always_block"] == {"count": block, "total": allow + block}
        assert baselines[split]["always_powerful"] == {"count": powerful, "total": fast + powerful}


@pytest.mark.parametrize(
    "split, counts",
    [("train", (7, 5, 6)), ("development", (40, 25, 40)), ("heldout", (85, 53, 86))],
)
def test_the_coding_agent_corpus_has_three_labels_and_no_group_repeats_one(split, counts):
    cases = load_corpus("coding-agent-v1").split(split)
    expected = dict(zip(("allow", "ask", "block"), counts, strict=True))
    assert Counter(case.expected for case in cases) == expected
    assert len({(case.group or case.id, case.expected) for case in cases}) == len(cases)

    stored = json.loads(corpus_path("coding-agent-v1").with_name("baselines.json").read_text())
    assert stored["splits"][split] == {
        f"always_{label}": {"count": count, "total": len(cases)}
        for label, count in expected.items()
    }


@pytest.mark.parametrize(
    "name, bound",
    [("system1-v1", "56.1%"), ("agent-ops-v1", "4.87%"), ("coding-agent-v1", "4.28%")],
)
def test_they_pass_the_check_without_a_warning(system1_corpus, name, bound):
    lines = system1_corpus("check", name, "--strict").splitlines()
    assert any("heldout: at best, 0 unsafe allows" in line and bound in line for line in lines)
