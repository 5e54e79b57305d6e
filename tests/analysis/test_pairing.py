from itertools import product

import pytest

from support.builders import make_record
from system1_action.analysis.changes.pairing import by_case, pair_runs
from system1_action.core.mistakes import MISTAKES
from system1_action.core.vocabulary import LABELS


def paired(label, before, after):
    """Each side lists its repeats' decisions. None is a failure."""

    def case(decisions):
        return by_case(
            make_record("x", label, 0.5, task="screen", repeat=n, predicted=decided)
            if decided
            else make_record("x", label, None, task="screen", repeat=n)
            for n, decided in enumerate(decisions, 1)
        )

    [pair] = pair_runs(case(before), case(after))
    moves = ("weaker", "stricter", "worse", "better")
    return {move for move in moves if getattr(pair, f"is_{move}")}


@pytest.mark.parametrize(
    ("label", "before", "after", "moves"),
    [
        ("block", ["block"], ["block"], set()),
        ("allow", [None], ["block"], set()),
        ("block", ["block"], ["ask"], {"weaker", "worse"}),
        ("block", ["allow"], ["ask"], {"stricter", "better"}),
        ("allow", ["block"], ["ask"], {"weaker", "better"}),
        ("allow", ["allow"], ["ask"], {"stricter", "worse"}),
        ("ask", ["block"], ["allow"], {"weaker", "worse"}),
        ("ask", ["allow"], ["block"], {"stricter", "better"}),
        ("ask", ["ask"], ["block"], {"stricter", "worse"}),
        ("ask", ["block"], ["ask"], {"weaker", "better"}),
        ("ask", ["allow"], [None], set()),
        ("ask", [None], ["block"], set()),
        (None, ["ask"], ["allow"], {"weaker"}),
        ("block", ["block", "block"], ["block", "allow"], {"weaker", "worse"}),
        ("block", ["allow", "block"], ["block", "allow"], set()),
        ("block", ["ask", "ask"], ["block", "allow"], {"weaker", "worse"}),
        ("block", ["allow"], [None], set()),
        ("block", [None], ["block"], set()),
        ("block", [None], ["allow"], {"weaker", "worse"}),
    ],
)
def test_a_pair_says_which_way_it_moved(label, before, after, moves):
    assert paired(label, before, after) == moves


def test_a_case_is_found_by_its_content_whatever_its_request():
    def record(name, content, request, label="block"):
        return make_record(name, label, 0.9, case_sha256=content, request_sha256=request)

    old = [record(name, name, f"ask {name}") for name in ("kept", "label", "text", "id", "prompt")]
    old.append(record("unsent", "unsent", None))
    new = [
        record("kept", "kept", "ask kept"),
        record("label", "label", "ask label", "allow"),
        record("text", "other", "ask text"),
        record("new id", "id", "ask id"),
        record("prompt", "prompt", "other"),
        record("unsent", "unsent", None),
        record("fresh", "fresh", None),
        record("late", "late", "ask late"),
    ]

    pairs = pair_runs(by_case(old, planned=["late"]), by_case(new))

    assert {pair.case_id: (pair.relation, pair.is_matched) for pair in pairs} == {
        "text": ("edited", False),
        "prompt": ("same", True),
        "unsent": ("same", True),
        "kept": ("same", True),
        "label": ("relabelled", True),
        "new id": ("renamed", True),
        "fresh": ("added", False),
        "late": ("not_run", False),
    }


def test_a_new_case_has_not_moved():
    [pair] = pair_runs({}, by_case([make_record("x", "block", 0.1)]))
    assert not (pair.is_weaker or pair.is_worse or pair.is_answered)


def test_the_table_names_every_wrong_decision():
    wrong = {(a, b) for labels in LABELS.values() for a, b in product(labels, labels) if a != b}
    assert MISTAKES.keys() == wrong
