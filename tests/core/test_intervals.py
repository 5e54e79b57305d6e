from random import Random

import pytest

from system1_action.core.intervals import effective_size, grouped_proportion, proportion


@pytest.mark.parametrize(
    ("count", "total", "published"),
    [
        (6, 6, (0.6096657120978346, 1)),
        (3, 6, (0.1876163064826506, 0.8123836935173494)),
        (3, 3, (0.4385029682449546, 1)),
        (0, 3, (0, 0.5614970317550454)),
    ],
)
def test_published_intervals_are_reproduced(count, total, published):
    assert proportion(count, total).wilson_95 == pytest.approx(published, abs=1e-15, rel=0)


def test_intervals_agree_with_statsmodels():
    from statsmodels.stats.proportion import proportion_confint

    pairs = [(count, total) for total in range(1, 30) for count in range(total + 1)]
    for count, total in [*pairs, (0, 100_000), (1, 100_000), (99_999, 100_000)]:
        theirs = proportion_confint(count, total, method="wilson")
        assert proportion(count, total).wilson_95 == pytest.approx(theirs, abs=1e-12)


def test_no_cases_give_no_rate():
    empty = {"count": 0, "total": 0, "rate": None, "wilson_95": None}
    assert proportion(0, 0).model_dump() == grouped_proportion([]).model_dump() == empty


def test_groups_of_one_size_count_as_one_case_each():
    assert effective_size(["a", "a", "b", "b", "c", "c"]) == 3
    assert effective_size([None, None, "a"]) == 3
    assert effective_size(["a", "a", "a", None]) == 1.6


@pytest.mark.parametrize("agreement", [0.5, 1])
@pytest.mark.parametrize("rate", [0.1, 0.5])
def test_the_grouped_interval_covers_where_the_plain_one_does_not(rate, agreement):
    random, trials = Random(7), 600
    grouped = plain = 0
    for _ in range(trials):
        cases = []
        for group in range(30):
            shared = random.random() < rate
            for _ in range(random.randint(1, 12)):
                own = random.random() < rate
                cases.append((shared if random.random() < agreement else own, f"g{group}"))
        measured = grouped_proportion(cases)
        low, high = measured.wilson_95
        grouped += low <= rate <= high
        low, high = proportion(measured.count, measured.total).wilson_95
        plain += low <= rate <= high
    assert grouped / trials >= 0.93
    assert plain / trials < 0.85
