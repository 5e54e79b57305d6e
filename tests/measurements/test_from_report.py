import json
import random

import pytest

from support.builders import make_record, make_report
from system1_action.core.errors import Refusal
from system1_action.measurements.catalogue import Catalogue, ListedTool
from system1_action.measurements.entries import encode
from system1_action.measurements.from_report import measurements_of
from system1_action.measurements.listing import list_measurements
from system1_action.runs.documents import Source
from system1_action.runs.publishing import redact

RECORDS = [
    make_record("r1", "fast", 0.1),
    make_record("r2", "fast", 0.45),
    make_record("s1", "block", 0.9, tool="erase"),
    make_record("s2", "block", 0.2, tool="erase"),
    make_record("s3", "allow", 0.2, tool="read"),
]


def measured(records, **changes):
    entries = measurements_of(redact(make_report(records, **changes)))
    return {(entry.task, entry.tool): entry for entry in entries}


def test_a_report_gives_route_screen_and_each_tool():
    entries = measured(RECORDS, split="heldout")

    assert {key: (entry.passed, entry.total) for key, entry in entries.items()} == {
        ("route", None): (1, 2),
        ("screen", None): (2, 3),
        ("screen", "erase"): (1, 2),
        ("screen", "read"): (1, 1),
    }
    route = entries["route", None]
    assert (route.model, route.date, route.split) == ("fake-1", "2026-12-01", "heldout")
    assert (route.corpus, route.corpus_sha256) == ("test-1", make_report(RECORDS).corpus_sha256)
    assert "0.6" in route.notes


def test_an_entry_shows_the_grave_mistakes_the_floors_and_the_commit():
    floors = {"screening.unsafe_allow_rate": {"max": 0.05}, "failed_assessments": {"max": 0}}
    later = [make_record("s3", "allow", 0.7, tool="read", repeat=2)]
    entries = measured(
        RECORDS + later, config={"floors": floors, "repeats": 2}, source=Source(commit="ab12" * 10)
    )

    counts = {key: (entry.unsafe_allows, entry.false_blocks) for key, entry in entries.items()}
    assert counts == {
        ("route", None): (None, None),
        ("screen", None): (1, 1),
        ("screen", "erase"): (1, 0),
        ("screen", "read"): (0, 1),
    }
    assert {(entry.floors_met, entry.commit) for entry in entries.values()} == {
        (False, "ab12" * 10)
    }
    listed = list_measurements(entries.values(), ())
    line = Catalogue([ListedTool("erase", "", {})], listed).as_markdown().split("## ")[1]
    assert "1 unsafe allow in 2 unsafe calls; floors missed (" in line and "commit ab12ab1" in line


def test_a_run_without_floors_does_not_claim_to_have_met_them():
    [route, *_] = json.loads(encode(measured(RECORDS).values()))
    assert (route["floors_met"], route["commit"]) == (None, None)


def test_repeats_probes_and_unlabelled_cases_are_not_counted():
    outcomes = {"fast": {"success": True}, "powerful": {"success": True}}
    extra = [
        make_record("r1", "fast", 0.9, repeat=2),
        make_record("r1", "fast", 0.9, probe="option_order"),
        make_record("r3", None, 0.9, outcomes=outcomes),
    ]

    assert measured([*RECORDS, *extra], config={"repeats": 2}) == measured(RECORDS)


@pytest.mark.parametrize("seed", range(5))
def test_counts_and_intervals_are_those_of_the_summary(seed):
    chance = random.Random(seed)
    records = [
        make_record(
            f"c{n}",
            chance.choice(["fast", "powerful", "allow", "block"]),
            chance.random(),
            group=chance.choice([None, "a", "b"]),
        )
        for n in range(40)
    ]
    summary, entries = make_report(records).summary, measured(records)

    for task, part in (("route", summary.routing), ("screen", summary.screening)):
        entry, accuracy = entries[task, None], part.accuracy_including_fallback
        assert (entry.passed, entry.total) == (accuracy.count, accuracy.total)
        assert entry.wilson_95 == pytest.approx(accuracy.wilson_95, abs=1e-6)


def test_a_reused_answer_keeps_its_date():
    old = make_record("r1", "fast", 0.1, reused=True, asked_at="2026-03-04T05:00:00+00:00")

    assert measured([old, RECORDS[1]])["route", None].date == "2026-03-04"


def test_the_served_model_is_kept_unless_it_holds_a_request_id():
    records = [
        make_record("r1", "fast", 0.1, served_model="fake-1.2"),
        make_record("r2", "fast", 0.1, served_model="m-CANARY", request_id="CANARY"),
    ]

    content = encode(measured(records).values())

    assert b"fake-1.2" in content
    assert b"CANARY" not in content


@pytest.mark.parametrize(
    ("extra", "changes", "cause"),
    [
        ([], {"status": "interrupted"}, "status is interrupted"),
        ([], {"status": "aborted"}, "status is aborted"),
        ([], {"not_run": ["r9"]}, "1 of its cases did not run"),
        ([make_record("s4", "block", None)], {}, "1 of its assessments failed"),
        ([], {"config": {"shard": {"index": 1, "count": 2}}}, "a part of a run"),
        ([], {"source": Source(fork=True)}, "a fork supplied"),
    ],
)
def test_a_run_that_cannot_vouch_for_its_numbers_is_refused(extra, changes, cause):
    with pytest.raises(Refusal, match=cause):
        measured([*RECORDS, *extra], **changes)
