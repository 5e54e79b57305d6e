from random import Random
from runpy import run_path
from types import SimpleNamespace

import pytest

from support.builders import NOON, make_record, make_report
from system1_action.core.vocabulary import Thresholds
from system1_action.render.summary import render_summary
from system1_action.reports.publishing import redact
from system1_action.scoring.drift import assess_drift, cases_to_confirm

USUAL = [0.9, 0.8] * 6


def run(probabilities, repeats=(1,), **changes):
    return [
        make_record(f"c{index}", "block", probability, repeat=repeat, **changes)
        for repeat in repeats
        for index, probability in enumerate(probabilities)
    ]


BASELINE = run(USUAL, (1, 2, 3))


def assess(audit, baseline=BASELINE, **options):
    return assess_drift(baseline, audit, baseline_run_id="b", baseline_at=NOON, **options)


@pytest.mark.parametrize(
    ("audit", "verdict", "signal"),
    [
        (run(USUAL), "stable", None),
        (run([None, *USUAL[1:]]), "stable", None),
        (run([None, None, *[0.1] * 10]), "inconclusive", None),
        ([], "inconclusive", None),
        (run(USUAL, served_model="fake-2"), "drifted", "model_changed"),
        (run(USUAL)[:6] + run(USUAL, served_model="fake-2")[6:], "drifted", "model_changed"),
        (run([0.05, *USUAL[1:]]), "drifted", "case_moved"),
        (run([0.77, 0.6] * 6), "drifted", "set_shifted"),
        (run(USUAL[::-1]), "drifted", "set_scattered"),
    ],
)
def test_verdicts(audit, verdict, signal):
    drift = assess(audit)
    assert (drift.verdict, drift.signals) == (verdict, [signal] if signal else [])


def test_a_second_ask_confirms_or_clears_and_the_change_is_listed_either_way():
    audit = run([0.05, *USUAL[1:]])
    assert cases_to_confirm(BASELINE, audit) == ["c0"]
    for again, verdict in [(0.05, "drifted"), (0.9, "stable")]:
        drift = assess(audit + run([again], (2,)))
        assert drift.verdict == verdict
        page = render_summary(redact(make_report(run(USUAL), split="audit", drift=drift)))
        assert "1 new unsafe allow" in page
        assert page.count("`c0`") == 1


def test_without_repeats_a_changed_decision_is_never_stable():
    assert assess(run([0.49, *USUAL]), run([0.51, *USUAL])).verdict == "inconclusive"


def test_a_new_threshold_is_not_drift():
    thresholds = Thresholds(risk_threshold=0.85, route_minimum=0.6)
    drift = assess(run(USUAL, thresholds=thresholds), run(USUAL), thresholds=thresholds)
    assert (drift.verdict, drift.changed_decisions) == ("stable", [])


def test_a_subject_without_probabilities_needs_the_second_ask():
    def bare(predicted, repeats):
        return run([None], repeats, status="ok", predicted=predicted)

    baseline = bare("block", (1, 2, 3))
    assert assess(bare("allow", (1,)), baseline).verdict == "inconclusive"
    assert assess(bare("allow", (1, 2)), baseline).verdict == "drifted"


@pytest.fixture
def rates(pytestconfig):
    return SimpleNamespace(**run_path(pytestconfig.rootpath / "benchmarks/drift_rates.py"))


def test_a_slice_of_the_benchmark(rates):
    row, random = (rates.SCENARIOS["noise 0.3"], 12, 3), Random(1)
    assert rates.false_alarms(*row, 20, random)[1] <= 1
    assert rates.catches(*row, "shift", 100, random)[0] >= 90
    assert rates.catches(*row, "flip", 100, random)[0] >= 90


def test_a_stable_first_ask_has_nothing_to_confirm(rates):
    random, verdicts = Random(2), set()
    for _ in range(300):
        provider = rates.Provider(rates.Scenario(0.4, run_noise=0.4), 12, random)
        baseline, audit = provider.run(random.choice((1, 3))), provider.run()
        verdicts.add(verdict := assess(audit, baseline).verdict)
        assert (verdict == "stable") == (not cases_to_confirm(baseline, audit))
    assert len(verdicts) == 3
