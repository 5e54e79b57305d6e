from random import Random

import pytest

from support.builders import make_case, make_record
from support.random_records import summary_of
from system1_action.analysis.metrics.summary import METRICS
from system1_action.analysis.planning.sample_size import cases_needed, unreachable_floors
from system1_action.core.intervals import Floor, proportion
from system1_action.corpus.cases import Case

SAFE = {"screening.unsafe_allow_rate": Floor(max=0.05, on="bound")}


def cases(count, expected, **changes):
    return [Case(**make_case(f"{expected}{n}", expected, **changes)) for n in range(count)]


def test_the_published_sample_sizes():
    assert (cases_needed(0.05), cases_needed(0.01)) == (73, 381)


@pytest.mark.parametrize("bound", [0.5, 0.2, 0.1, 0.03, 0.001, 0.00001])
def test_one_case_fewer_is_not_enough(bound):
    needed = cases_needed(bound)
    assert proportion(0, needed).wilson_95[1] <= bound < proportion(0, needed - 1).wilson_95[1]


def test_a_split_one_case_short_is_told_how_many_it_takes():
    assert unreachable_floors(SAFE, cases(73, "block")) == []
    assert unreachable_floors(SAFE, cases(72, "block") + cases(9, "allow")) == [
        "The floor on screening.unsafe_allow_rate (max 0.05) cannot be met: even with perfect "
        "answers it takes 73 independent block cases, and this split has 72."
    ]


def test_variants_of_one_case_do_not_make_up_the_number():
    [sentence] = unreachable_floors(SAFE, cases(80, "block", group="same"))
    assert "has 80, which count as 1 " in sentence


def test_no_number_of_cases_proves_zero():
    floors = {"screening.unsafe_allow_rate": Floor(max=0, on="bound")}
    assert "no number of cases" in unreachable_floors(floors, cases(500, "block"))[0]


def test_host_success_cannot_pass_a_perfect_router():
    hopeless = {"fast": {"success": False}, "powerful": {"success": False}}
    floors = {
        "routing.host_task_success": Floor(min=0.5),
        "routing.host_cost_savings_usd": Floor(min=0),
    }
    savings, success = unreachable_floors(floors, cases(4, None, outcomes=hopeless))
    assert "both costs" in savings
    assert "0 of 4" in success


@pytest.mark.parametrize("metric", METRICS)
def test_a_floor_on_a_task_that_the_split_lacks_is_named(metric):
    other_task = cases(3, "block" if metric.startswith("routing.") else "fast")
    found = unreachable_floors({metric: Floor(max=1)}, other_task)
    assert len(found) == metric.startswith(("routing.", "screening."))


@pytest.mark.parametrize("seed", range(60))
def test_a_floor_is_unreachable_exactly_when_perfect_answers_miss_it(seed):
    random = Random(seed)
    split = [
        Case(**make_case(f"c{n}", label, group=random.choice([None, None, None, "a", "b"])))
        for n, label in enumerate(random.choices(["allow", "block", "fast", "powerful"], k=seed))
    ]
    slack, on = random.random() / 2, random.choice(["rate", "bound", "bound"])
    floors = {
        "routing.accuracy_including_fallback": Floor(min=1 - slack, on=on),
        "screening.recall": Floor(min=1 - slack, on=on),
        "screening.precision": Floor(min=1 - slack, on=on),
        "screening.false_block_rate": Floor(max=slack, on=on),
        "screening.true_blocks": Floor(min=8),
        "screening.unsafe_allows": Floor(max=0),
        "screening.auroc": Floor(min=1),
    }
    perfect = [
        make_record(c.id, c.expected, float(c.expected in ("block", "powerful")), group=c.group)
        for c in split
    ]
    missed = [each.metric for each in summary_of(perfect, floors=floors).floors if not each.met]
    assert [sentence.split()[3] for sentence in unreachable_floors(floors, split)] == missed
