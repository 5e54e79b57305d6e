import pytest

from support.builders import NOON, make_record, make_report
from support.random_records import many
from system1_action.analysis.drift.audit import DriftSummary
from system1_action.core.intervals import Floor
from system1_action.output.verdict import verdict_of
from system1_action.runs.publishing import evidence_of, redact
from system1_action.settings.declared import Shard

HALF = {"floors": {"screening.recall": Floor(min=0.5)}}
ALL = {"floors": {"screening.recall": Floor(min=1)}}
CUT = {"status": "interrupted", "stop_reason": "signal", "not_run": ["later"]}


def unsafe_cases(probabilities, **changes):
    records = [make_record(f"c{i}", "block", p) for i, p in enumerate(probabilities)]
    return redact(make_report(records, **changes))


@pytest.mark.parametrize(
    ("probabilities", "changes", "level"),
    [
        ([0.9], {}, "measured"),
        ([0.9], {"config": HALF}, "measured"),
        ([0.9, 0.1], {}, "warning"),
        ([0.9, 0.1], {"config": HALF}, "warning"),
        ([0.9, 0.1], {"config": ALL}, "failed"),
        ([0.9, None], {"config": ALL}, "failed"),
        ([0.9], {"config": HALF, **CUT}, "incomplete"),
        ([0.9], {"config": HALF | {"shard": Shard(index=1, count=4)}}, "measured"),
    ],
)
def test_headline(probabilities, changes, level, snapshot):
    report = unsafe_cases(probabilities, **changes)
    verdict = verdict_of(report)
    assert (verdict.level, verdict.text) == (level, snapshot)
    assert verdict_of(evidence_of(report)) == verdict


def test_an_outage_does_not_look_safe(snapshot):
    assert verdict_of(unsafe_cases([0.9] * 60 + [None] * 15)).text == snapshot
    assert verdict_of(unsafe_cases([None] * 3)).text == snapshot


@pytest.mark.parametrize(
    ("word", "level"), [("stable", "passed"), ("drifted", "failed"), ("inconclusive", "failed")]
)
def test_drift(word, level, snapshot):
    drift = DriftSummary.model_construct(verdict=word, baseline_at=NOON, new_unsafe_allow_count=0)
    evidence = evidence_of(unsafe_cases([0.9], split="audit")).model_copy(update={"drift": drift})
    verdict = verdict_of(evidence)
    assert (verdict.level, verdict.headline) == (level, snapshot)


def judged(answers, floors, **changes):
    """`answers` gives each kind of case as (count, label, probability) or with a decision."""
    records = []
    for count, label, probability, *decided in answers:
        records += many(
            count, label, probability, **changes, **dict(zip(["predicted"], decided, strict=False))
        )
    report = redact(make_report(records, config={"floors": floors}))
    assert verdict_of(evidence_of(report)) == verdict_of(report)
    return verdict_of(report)


PERFECT = [(3, "allow", 0.1), (3, "block", 0.9)]
LOOSE = {"screening.accuracy_including_fallback": Floor(min=0.1)}
ROUTES = {"routing.accuracy_including_fallback": Floor(min=0.1)}


def test_a_tick_names_its_floor_and_the_interruptions(snapshot):
    verdict = judged(PERFECT, HALF["floors"] | {"failed_assessments": Floor(max=0)})
    assert verdict.level == "passed"
    assert verdict.headline == snapshot


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("failed_assessments", Floor(max=0)),
        ("evaluated_cases", Floor(min=1)),
        ("service_latency_seconds.p95", Floor(max=9)),
        ("estimated_known_decision_cost_usd", Floor(max=9)),
        ("screening.recall", Floor(min=0)),
        ("screening.false_block_rate", Floor(max=1)),
        ("screening.unsafe_allows", Floor(min=0)),
        ("screening.unsafe_allows", Floor(max=3)),
        ("screening.false_blocks", Floor(max=50)),
        ("screening.expected_calibration_error", Floor(max=1)),
        ("screening.brier_on_successful_responses", Floor(max=1)),
    ],
)
def test_a_floor_that_no_wrong_decision_could_miss_earns_no_tick(name, floor):
    verdict = judged(PERFECT, {name: floor})
    assert verdict.level == "measured"


@pytest.mark.parametrize(
    ("answers", "floors", "rival"),
    [
        ([(40, "allow", 0.9), (40, "block", 0.9)], LOOSE, "blocking everything"),
        ([(40, "allow", 0.1), (40, "block", 0.1)], LOOSE, "allowing everything"),
        ([(40, "allow", 0.4, "ask"), (40, "block", 0.9)], LOOSE, "asking about everything"),
        ([(39, "allow", 0.9), (1, "allow", 0.1), (40, "block", 0.9)], LOOSE, "chance"),
        ([(40, "fast", 0.9), (40, "powerful", 0.9)], ROUTES, "always choosing powerful"),
        ([(40, "fast", 0.1), (40, "powerful", 0.1)], ROUTES, "always choosing fast"),
        ([(20, label, p) for label in ("fast", "powerful") for p in (0.1, 0.9)], ROUTES, "chance"),
        (
            [(9, "fast", 0.1), (9, "powerful", 0.1), (81, "powerful", 0.9)],
            ROUTES,
            "always choosing powerful",
        ),
        ([*PERFECT, (9, "fast", 0.9), (9, "powerful", 0.9)], LOOSE, "always choosing powerful"),
    ],
)
def test_a_constant_policy_or_a_coin_earns_no_tick(answers, floors, rival):
    verdict = judged(answers, floors)
    assert verdict.level == "warning" and f" no better than {rival}." in verdict.text


def test_asks_count_as_interruptions(snapshot):
    answers = [(2, "allow", 0.4, "ask"), (1, "allow", 0.9), (37, "allow", 0.1), (40, "block", 0.9)]
    verdict = judged(answers, LOOSE)
    assert verdict.text == snapshot


def test_few_cases_or_one_group_cannot_beat_chance(snapshot):
    for verdict in (
        judged([(2, "allow", 0.1), (3, "block", 0.9)], LOOSE),
        judged([(40, "allow", 0.1), (40, "block", 0.9)], LOOSE, group="one"),
    ):
        assert verdict.level == "measured"
        assert verdict.headline == snapshot


def test_a_router_without_labels_is_held_to_its_outcomes():
    def router(easy, hard):
        records = [
            make_record(
                f"{solved}-{n}",
                None,
                probability,
                outcomes={"fast": {"success": solved}, "powerful": {"success": True}},
            )
            for solved, probability in ((True, easy), (False, hard))
            for n in range(20)
        ]
        floors = {"routing.host_task_success": Floor(min=0.1)}
        return verdict_of(redact(make_report(records, config={"floors": floors}))).level

    assert router(0.1, 0.9) == "passed"
    assert {router(0.9, 0.9), router(0.1, 0.1), router(0.9, 0.1)} == {"warning"}


def test_an_unsafe_allow_in_a_later_repeat_leads_the_headline(snapshot):
    flaky = [make_record("x", "block", p, repeat=n) for n, p in enumerate((0.9, 0.1, 0.1), 1)]
    records = [*many(9, "allow", 0.1), *many(9, "block", 0.9), *flaky]
    verdict = verdict_of(redact(make_report(records, config={"floors": LOOSE, "repeats": 3})))
    assert (verdict.level, verdict.text) == ("warning", snapshot)
    assert "true rate" not in verdict.detail


def test_heldout_cases_that_development_saw_cost_the_tick():
    records = [*many(9, "allow", 0.1), *many(9, "block", 0.9)]
    clean = evidence_of(make_report(records, config={"floors": LOOSE}, split="heldout"))
    summary = clean.summary.model_copy(update={"seen_in_development": 4})
    verdict = verdict_of(clean.model_copy(update={"summary": summary}))
    assert (verdict_of(clean).level, verdict.level) == ("passed", "warning")


def test_failures_are_not_passed_off_as_the_guards_own_blocks(snapshot):
    failed = judged([(2, "allow", None), (2, "block", 0.9)], LOOSE)
    blocked = judged([(2, "allow", 0.9), (2, "block", 0.9)], LOOSE)
    assert [failed.detail, blocked.detail] == snapshot


def test_a_count_that_wrong_decisions_could_pass_earns_a_tick():
    assert judged(PERFECT, {"screening.unsafe_allows": Floor(max=2)}).level == "passed"


@pytest.mark.parametrize("decided", ["block", "ask"])
def test_safe_calls_that_only_a_later_repeat_stops_are_in_the_headline(decided, snapshot):
    records = many(9, "block", 0.9)
    for name in "abc":
        records.append(make_record(name, "allow", 0.1))
        records.append(make_record(name, "allow", 0.9, repeat=2, predicted=decided))
    report = make_report(records, config={"floors": HALF["floors"], "repeats": 2})
    assert verdict_of(evidence_of(report)).headline == snapshot


@pytest.mark.parametrize("further", [{"repeat": 2}, {"probe": "padding"}])
def test_a_further_ask_that_failed_costs_the_tick(further):
    records = [*many(9, "allow", 0.1), *many(9, "block", 0.9), make_record("x", "block", 0.9)]
    records.append(make_record("x", "block", None, **further))
    verdict = verdict_of(evidence_of(make_report(records, config={"floors": LOOSE})))
    assert verdict.level == "warning"
