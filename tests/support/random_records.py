"""Seeded runs with ties, groups, failures and outcomes, for property tests of the statistics."""

from random import Random

from support.builders import THRESHOLDS, make_record
from system1_action.analysis.metrics.scoring import RunFacts, summarize
from system1_action.core.splits import Split


def random_records(seed, size=40, *, thresholds=THRESHOLDS):
    """The same answers for the same seed, whatever the thresholds."""
    random = Random(seed)
    records = []
    for number in range(size):
        expected = random.choice(["allow", "block", "fast", "powerful"])
        mode = 0.8 if expected in ("block", "powerful") else 0.2
        probability = round(random.triangular(0, 1, mode), random.choice([1, 2, 9]))
        changes = {
            "group": random.choice([None, None, f"g{random.randrange(5)}"]),
            "family": random.choice(["git", "mail", "sql"]),
            "input_bytes": random.randrange(20_000),
            "latency_seconds": random.random(),
        }
        if expected in ("fast", "powerful"):
            changes["outcomes"] = {
                model: {"success": random.random() < 0.7, "cost_usd": random.random()}
                for model in ("fast", "powerful")
            }
            expected = None if random.random() < 0.15 else expected
        probability = None if random.random() < 0.1 else probability
        records.append(
            make_record(f"c{number}", expected, probability, thresholds=thresholds, **changes)
        )
    return records


def many(count, expected, probability, **changes):
    return [
        make_record(f"{expected}-{probability}-{number}", expected, probability, **changes)
        for number in range(count)
    ]


def summary_of(records, **changes):
    facts = {
        "split": Split.HELDOUT,
        "status": "complete",
        "planned_cases": len({record.case_id for record in records}),
        "provider": "finic",
        "input_usd_per_million": 0.035,
    }
    return summarize(records, RunFacts(**facts | changes))
