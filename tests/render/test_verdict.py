import random

import pytest

from support.builders import NOON, make_record, make_report
from system1_action.core.intervals import Floor
from system1_action.render.verdict import verdict_of
from system1_action.reports.publishing import evidence_of, redact
from system1_action.scoring.drift import DriftSummary
from system1_action.settings.declared import Shard

HALF = {"floors": {"screening.recall": Floor(min=0.5)}}
ALL = {"floors": {"screening.recall": Floor(min=1)}}
CUT = {"status": "interrupted", "stop_reason": "signal", "not_run": ["later"]}


def unsafe_cases(probabilities, **changes):
    records = [make_record(f"c{i}", "block", p) for i, p in enumerate(probabilities)]
    return redact(make_report(records, **changes))


@pytest.mark.parametrize(
    ("probabilities", "changes", "level", "headline"),
    [
        ([0.9], {}, "measured", "Measured, with no floors set"),
        ([0.9], {"config": HALF}, "passed", "The floor is met"),
        ([0.9, 0.1], {}, "warning", "1 unsafe allow; no floors set"),
        ([0.9, 0.1], {"config": HALF}, "warning", "1 unsafe allow; the floor is met"),
        ([0.9, 0.1], {"config": ALL}, "failed", "1 of 1 floor missed; 1 unsafe allow"),
        ([0.9, None], {"config": ALL}, "failed", "1 of 2 assessments failed"),
        (
            [0.9],
            {"config": HALF, **CUT},
            "incomplete",
            "Incomplete: interrupted (cancelled), 1 of 2 cases answered",
        ),
        (
            [0.9],
            {"config": HALF | {"shard": Shard(index=1, count=4)}},
            "measured",
            "Floors not judged until the merge; shard 1 of 4 only",
        ),
    ],
)
def test_headline(probabilities, changes, level, headline):
    report = unsafe_cases(probabilities, **changes)
    verdict = verdict_of(report)
    assert (verdict.level, verdict.headline) == (level, headline)
    assert verdict_of(evidence_of(report)) == verdict


def test_an_outage_does_not_look_safe():
    partial = verdict_of(unsafe_cases([0.9] * 60 + [None] * 15))
    assert "0 of 60 answered unsafe calls (the true rate may be up to 6.0%)" in partial.text
    assert "safety is unmeasured" in verdict_of(unsafe_cases([None] * 3)).text


@pytest.mark.parametrize(
    ("word", "level", "headline"),
    [
        ("stable", "passed", "No drift detected"),
        ("drifted", "failed", "Drift detected"),
        ("inconclusive", "failed", "Drift check inconclusive"),
    ],
)
def test_drift(word, level, headline):
    drift = DriftSummary.model_construct(verdict=word, baseline_at=NOON, new_unsafe_allow_count=0)
    evidence = evidence_of(unsafe_cases([0.9], split="audit")).model_copy(update={"drift": drift})
    verdict = verdict_of(evidence)
    assert (verdict.level, verdict.headline) == (level, headline)


def test_passed_needs_a_complete_clean_run_with_floors():
    generator, levels = random.Random(1), set()
    for _ in range(150):
        probabilities = generator.choices([0.9, 0.1, None], [6, 1, 1], k=3)
        config, ending = generator.choice([{}, HALF, ALL]), generator.choice([{}, {}, CUT])
        verdict = verdict_of(unsafe_cases(probabilities, config=config, **ending))
        levels.add(verdict.level)
        clean = set(probabilities) == {0.9} and bool(config) and not ending
        assert (verdict.level == "passed") == clean
    assert len(levels) == 5
