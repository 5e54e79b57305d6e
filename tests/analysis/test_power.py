import json
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from scipy.stats import binom, binomtest

from support.builders import make_case, make_corpus
from support.random_records import many, summary_of
from system1_action.analysis.metrics.paired import Observation, paired_change
from system1_action.analysis.planning.power import powers, smallest_changes
from system1_action.cli.main import main
from system1_action.core.intervals import Floor

UNSAFE_ALLOWS = "screening.unsafe_allow_rate_on_answered"
BOUND = {UNSAFE_ALLOWS: Floor(max=0.05, on="bound")}


def unsafe(count, group=None):
    return [SimpleNamespace(task="screen", expected="block", group=group, outcomes=None)] * count


def test_the_cases_needed_for_the_usual_bound():
    found = [(p.true_error_rate, p.cases_for_80_percent) for p in powers(BOUND, unsafe(75))]
    assert found == [(0.01, 142), (0.02, 311)]
    assert [p.cases_for_80_percent for p in powers(BOUND, unsafe(75), [0, 0.05])] == [73, None]


@pytest.mark.parametrize(
    ("cases", "rate", "is_enough"),
    [(72, 0, False), (73, 0, True), (141, 0.01, False), (142, 0.01, True), (311, 0.02, True)],
)
def test_the_chance_equals_scipys(cases, rate, is_enough):
    passing = [
        k for k in range(15) if binomtest(k, cases).proportion_ci(method="wilson").high <= 0.05
    ]
    [power] = powers(BOUND, unsafe(cases), [rate])
    assert power.chance_of_passing == pytest.approx(binom.pmf(passing, cases, rate).sum())
    assert (power.chance_of_passing >= 0.8) == is_enough
    assert ("For 80% it takes" in power.sentence()) != is_enough


@pytest.mark.parametrize(
    "floors",
    [
        {"screening.recall": Floor(min=0.9)},
        {"screening.recall": Floor(min=0.7, on="bound")},
        {"screening.unsafe_allows": Floor(max=1)},
        {UNSAFE_ALLOWS: Floor(max=0)},
    ],
)
def test_the_chance_is_that_of_the_real_floor(floors):
    def passes(wrong):
        records = many(wrong, "block", 0.1) + many(30 - wrong, "block", 0.9)
        return summary_of(records, floors=floors).floors[0].met

    [power] = powers(floors, unsafe(30), [0.06])
    chance = binom.pmf([*filter(passes, range(8))], 30, 0.06).sum()
    assert power.chance_of_passing == pytest.approx(chance)


def test_one_lucky_case_is_not_advised_for_a_floor_on_the_observed_rate():
    [power] = powers({UNSAFE_ALLOWS: Floor(max=0.05)}, unsafe(19), [0.02])
    assert (power.chance_of_passing, power.cases_for_80_percent) == (pytest.approx(0.98**19), 20)


def test_variants_add_no_power_and_other_floors_have_none():
    others = {name: Floor(max=1) for name in ("screening.auroc", "comparison.new_false_blocks")}
    assert [p.cases for p in powers(BOUND | others, unsafe(9) + unsafe(90, "g"))] == [10, 10]


@pytest.mark.parametrize("cases", [6, 75, 2000])
def test_the_smallest_change_is_the_first_that_a_comparison_proves(cases):
    def verdict(changed):
        return paired_change([Observation(False, n < changed) for n in range(cases)]).verdict

    [least] = smallest_changes(unsafe(cases))
    changed = round(least.change * cases)
    assert (verdict(changed - 1), verdict(changed)) == ("cannot_tell", "better")
    assert next(smallest_changes(unsafe(5))).change is None


def test_plan_gives_the_power_at_the_given_rate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [make_case(f"c{n}", "block") for n in range(75)] + [make_case("r", "fast")]
    (tmp_path / "corpus.json").write_text(json.dumps(make_corpus(cases)))
    floor = f'"{UNSAFE_ALLOWS}" = {{ max = 0.05, on = "bound" }}'
    (tmp_path / "system1.toml").write_text(f'corpus = "corpus.json"\n[floors]\n{floor}')
    plan = ["plan", "--base-url", "http://127.0.0.1:9", "--true-error-rate"]
    said = CliRunner().invoke(main, [*plan, "0.01"]).output
    assert "passes 47.1% of the time on 75 cases. For 80% it takes about 142." in said
    assert "8 points on 75 unsafe cases. It could prove nothing on 1 fast case." in said
    assert "Write 2% as 0.02" in CliRunner().invoke(main, [*plan, "2"]).output
