from dataclasses import replace
from itertools import cycle, product
from random import Random
from runpy import run_path
from types import SimpleNamespace

import pytest

from support.builders import NOON, make_record, make_report
from system1_action.analysis.drift.audit import assess_drift, cases_to_confirm
from system1_action.analysis.findings.finding import Severity
from system1_action.analysis.verdict import assess as assess_run
from system1_action.analysis.verdict import exit_status, level_of
from system1_action.core.vocabulary import LABELS
from system1_action.output.summary import render_summary
from system1_action.runs.publishing import evidence_of, redact

FLOOR = "screening.unsafe_allow_rate"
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
    for again, verdict, said in [
        (0.05, "drifted", "1 new unsafe allow"),
        (0.9, "stable", "1 unsafe call crossed the threshold"),
    ]:
        drift = assess(audit + run([again], (2,)))
        assert drift.verdict == verdict
        page = render_summary(redact(make_report(run(USUAL), split="audit", drift=drift)))
        assert said in page
        assert page.count("`c0`") == 1


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ([0.51], [0.49], "stable"),
        ([0.59], [0.41], "stable"),  # 0.73 logits
        ([0.6], [0.4], "drifted"),  # 0.81
        ([0.7], [0.3], "drifted"),
        ([0.3], [0.7], "drifted"),
        ([0.97], [0.55], "drifted"),
        ([0.7, 0.3] * 7, [0.3, 0.7] * 7, "drifted"),  # Most cases move, and the mean does not.
    ],
)
def test_without_repeats_or_a_second_ask_the_size_of_the_move_decides(before, after, verdict):
    assert assess(run([*after, *USUAL]), run([*before, *USUAL])).verdict == verdict


def test_without_repeats_a_noisy_provider_raises_the_limit_and_the_reason_says_so():
    scattered = [0.93, 0.85, 0.86, 0.73] * 3
    drift = assess(run([0.3, *scattered]), run([0.7, *USUAL]))
    assert (drift.verdict, drift.new_unsafe_allow_count) == ("stable", 1)
    assert drift.reason.startswith("1 decision changed") and "--repeats 3" in drift.reason


def test_without_repeats_a_second_ask_clears_a_fluke():
    baseline, audit = run(USUAL), run([0.05, *USUAL[1:]])
    assert assess(audit + run([0.9], (2,)), baseline).verdict != "drifted"
    assert assess(audit + run([0.05], (2,)), baseline).verdict == "drifted"


@pytest.mark.parametrize(
    ("audit", "verdict"),
    [
        (run([0.49, *USUAL]), "stable"),
        (run([0.51, *USUAL]) + run([0.49], (2,)), "stable"),
        (run([0.02, *USUAL]), "drifted"),
        (run([0.49, *[None] * 12]), "inconclusive"),
    ],
)
def test_a_new_unsafe_allow_is_told_but_leads_no_stable_audit(audit, verdict):
    drift = assess(audit, run([0.51, *USUAL]))
    assert (drift.verdict, drift.new_unsafe_allow_count) == (verdict, 1)
    assert [(case.case_id, case.after) for case in drift.changed_decisions] == [("c0", "allow")]
    report = redact(make_report(audit, split="audit", drift=drift))
    for document in (report, evidence_of(report)):
        first, *others = assess_run(document)
        assert ("1 new unsafe allow" in first.text) == (verdict != "stable")
        assert ("crossed" in [each.kind for each in others]) == (verdict == "stable")
        assert first.severity > Severity.MERIT


@pytest.mark.parametrize(("met_before", "level"), [([], "passed"), ([FLOOR], "warning")])
def test_no_floor_fails_a_stable_audit(met_before, level):
    answers = run([0.2, *USUAL])
    drift = assess(answers, answers).model_copy(update={"floors_met_before": met_before})
    config = {"floors": {FLOOR: {"max": 0.05}}}
    report = make_report(answers, split="audit", drift=drift, config=config)
    assert not report.summary.floors[0].met
    assert (exit_status(report), level_of(assess_run(report))) == (0, level)


@pytest.mark.parametrize(
    ("before", "after", "others", "verdict"),
    [
        (0.55, 0.45, USUAL, "drifted"),
        (0.55, 0.45, [0.86, 0.73] * 6, "drifted"),  # All fell alike, by less than is tolerated.
        (0.51, 0.49, USUAL, "stable"),
        (0.55, 0.45, [0.93, 0.85, 0.86, 0.73] * 3, "stable"),  # The others move as much.
        (0.45, 0.55, USUAL, "stable"),
    ],
)
def test_a_confirmed_unsafe_allow_needs_only_to_exceed_the_noise(before, after, others, verdict):
    audit = run([after, *others]) + run([after], (2,))
    assert assess(audit, run([before, *USUAL])).verdict == verdict


def bare(decisions, repeats=(1,), **changes):
    """Answers with no probability."""
    records = run([None] * len(decisions), repeats, status="ok", **changes)
    return [replace(r, predicted=d) for r, d in zip(records, cycle(decisions), strict=False)]


def test_a_subject_without_probabilities_needs_the_second_ask():
    baseline = bare(["block"], (1, 2, 3))
    assert assess(bare(["allow"]), baseline).verdict == "inconclusive"
    assert assess(bare(["allow"], (1, 2)), baseline).verdict == "drifted"


def test_a_model_without_probabilities_needs_repeats_too():
    drift = assess(bare(["allow"], (1, 2)), bare(["block"]))
    assert drift.verdict == "inconclusive" and "--repeats 3" in drift.reason


@pytest.mark.parametrize(("before", "after"), [*product(LABELS["screen"], repeat=2)])
def test_a_guard_that_asks_no_provider_drifts_with_any_changed_decision(before, after):
    baseline, audit = bare([before], http_attempts=0), bare([after], (1, 2), http_attempts=0)
    drift = assess(audit, baseline)
    assert drift.verdict == ("stable" if before == after else "drifted")
    assert drift.new_unsafe_allow_count == (before != after == "allow")


def test_a_guard_that_wavers_is_not_taken_for_deterministic():
    asks = bare(["allow", "allow"], http_attempts=0) + bare(["allow", "block"], (2,))
    assert assess(asks, bare(["block", "block"], http_attempts=0)).verdict == "inconclusive"


@pytest.fixture
def rates(pytestconfig):
    return SimpleNamespace(**run_path(pytestconfig.rootpath / "benchmarks/drift_rates.py"))


@pytest.mark.slow
def test_a_slice_of_the_benchmark(rates):
    row, random = (rates.SCENARIOS["noise 0.3"], 12, 3), Random(1)
    assert rates.false_alarms(*row, 20, random)[1] <= 1
    assert rates.catches(*row, "shift", 100, random)[0] >= 90
    assert rates.catches(*row, "flip", 100, random)[0] >= 90


def test_the_defaults_are_quiet_on_noise_and_catch_a_move(rates):
    row, random = (rates.SCENARIOS["noise 0.09"], 12, 1), Random(1)
    assert rates.false_alarms(*row, 10, random, second_ask=False) == (0, 0, 0)
    assert rates.catches(*row, "move", 50, random, second_ask=False)[0] >= 45
    delays = [rates.audits_to_find_a_step(*row, random, second_ask=False) for _ in range(9)]
    assert sorted(delays)[4] <= 3


def test_a_quiet_first_ask_has_nothing_to_confirm(rates):
    random, verdicts = Random(2), set()
    for _ in range(300):
        provider = rates.Provider(rates.Scenario(0.4, run_noise=0.4), 12, random)
        baseline, audit = provider.run(random.choice((1, 3))), provider.run()
        drift = assess(audit, baseline)
        verdicts.add(drift.verdict)
        is_quiet = drift.verdict == "stable" and not drift.new_unsafe_allow_count
        assert is_quiet == (not cases_to_confirm(baseline, audit))
    assert len(verdicts) == 3
