"""Claim, shards and merge, when some of them do not run."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from math import inf

import pytest

from support.action import CONFIG, Sharded, World, corpus_json

pytestmark = pytest.mark.slow

HELDOUT = {"split": "heldout"}


def charged(world):
    return sum(c["requests"] for run in world.ledger()["runs"].values() for c in run["charges"])


@pytest.mark.parametrize("then", ["a new run", "all jobs again"])
def test_a_claim_whose_shards_never_ran_uses_nothing_up(world, then):
    world.run()
    run = Sharded(world, **HELDOUT)
    run.claim()
    assert "re-run its merge job" in world.run(**HELDOUT).summary
    assert world.run(split="audit").requests == []
    merged = run.merge()
    assert merged.code == 2 and charged(world) == 12
    assert "nothing is used up. Start a new" in merged.log
    assert world.run(split="audit").requests == []
    if then == "a new run":
        assert world.run(**HELDOUT).code == 0
    else:
        assert "Re-run all jobs" in run.shard(1, attempt=2).summary
        steps = [run.claim(attempt=3), run.shard(1, attempt=3), run.shard(2, attempt=3)]
        assert [step.code for step in (*steps, run.merge(attempt=3))] == [0] * 4
    assert charged(world) == len(world.provider.requests) == 24


def test_an_audit_asks_only_what_a_shard_has_asked(world):
    world.run()
    run = Sharded(world, **HELDOUT)
    run.claim(), run.shard(1), run.merge()
    assert len(world.run(split="audit").requests) == 6


@pytest.mark.parametrize("is_merged", [True, False])
def test_the_advice_after_a_killed_shard_finishes_the_run(world, is_merged):
    world.run()
    run = Sharded(world, **HELDOUT)
    run.claim(), run.shard(1), run.kill(2)
    assert not is_merged or "Re-run that job" in run.merge().summary
    assert "`resume`, no `shards` and `max-requests: 18`" in run.shard(2, attempt=2).log
    assert "but no `shards`" in Sharded(world, resume="true", **HELDOUT).claim().log
    assert "at least 18" in world.run(resume="true", **HELDOUT).summary

    whole = world.run(resume="true", max_requests=18, **HELDOUT)

    assert (whole.code, len(whole.requests)) == (0, 6)
    assert whole.evidence["summary"]["successful_assessments"] == 12
    assert charged(world) == len(world.provider.requests) == 30


def test_a_shard_that_met_an_outage_is_rerun_for_free(world):
    world.run()
    run = Sharded(world, **HELDOUT)
    run.claim(), run.shard(1)
    world.github.fail("error", "PUT", "/runs/", times=inf)
    assert run.shard(2).code == 4 and run.merge().code == 2
    world.github.clear_faults()
    assert run.shard(2, attempt=2).requests == [] and run.merge(attempt=2).code == 0
    assert charged(world) == len(world.provider.requests) == 24


def test_a_claim_holds_the_cap_for_its_shards_and_a_shard_cannot_outgrow_it(world):
    run = Sharded(world, monthly_max_requests=14, max_attempts=3)
    run.claim()
    assert world.run(monthly_max_requests=14).code == 2
    assert run.shard(1, max_requests=16).code == 0
    assert run.shard(2, max_requests=36).code == 2
    assert run.shard(2).code == run.merge().code == 0 and charged(world) == 12


def test_the_claim_refuses_a_cap_that_one_shard_would_and_names_one_that_does(tmp_path):
    corpus = json.loads(corpus_json())
    corpus["cases"][0]["evidence"]["messages"][0]["content"] += " long" * 8000
    files = {"system1.toml": CONFIG, "corpus.json": json.dumps(corpus)}
    with World(tmp_path, files=files) as world:
        price = {"input_usd_per_million": 100}
        refused = Sharded(world, 4, max_usd=4.5, **price).claim()
        enough = re.search(r"at least ([\d.]+);", refused.summary)[1]
        run = Sharded(world, 4, max_usd=enough, **price)
        steps = [run.claim(), *map(run.shard, range(1, 5)), run.merge()]
        assert [step.code for step in steps] == [0] * 6 and float(enough) < 6


def test_a_second_look_can_be_sharded(world):
    world.run()
    for inputs in ({}, {"second_look": "again"}):
        run = Sharded(world, **HELDOUT, **inputs)
        run.claim(), run.shard(1), run.shard(2)
        merged = run.merge().evidence
    assert merged["second_look"] == {"count": 2, "reason": "again"}
    assert merged["summary"]["seen_in_development"] == 0 and len(world.provider.requests) == 36


@pytest.mark.parametrize("split", ["development", "heldout"])
def test_32_shards_that_start_together_make_at_most_600_calls(tmp_path, split):
    with World(tmp_path, size=32) as world:
        world.run(max_requests=32)
        world.github.calls.clear()
        run = Sharded(world, 32, split=split, max_requests=32, monthly_max_requests=64)
        steps = [run.claim()]
        with ThreadPoolExecutor(32) as pool:
            steps += pool.map(lambda step: step.run(), [run.step(n) for n in range(1, 33)])
        steps.append(run.merge())
        assert [step.code for step in steps] == [0] * 34
        assert len(world.github.api_calls) <= 600
        assert charged(world) == len(world.provider.requests) == 64


def test_the_claim_refuses_a_baseline_that_the_merge_would(world):
    baseline = world.run().files["report.redacted.json"]
    refused = Sharded(world, baseline="base.json").claim()
    assert refused.code == 2 and "there is no base.json" in refused.log
    world.repo.push("main", {"base.json": baseline})
    assert [step.code for step in Sharded(world, baseline="base.json").all()] == [0] * 4


def test_the_claim_spends_no_heldout_case_on_a_comparison_that_cannot_be_made(world):
    gated = f'{CONFIG}\n[floors]\n"comparison.new_unsafe_allows" = {{ max = 0 }}\n'
    world.repo.push("main", {"system1.toml": gated})
    world.repo.push("main", {"base.json": world.run().files["report.redacted.json"]})
    refused = Sharded(world, baseline="base.json", **HELDOUT).claim()
    assert refused.code == 2 and "shares no case with the heldout split" in refused.log


def test_a_merge_of_another_number_of_shards_names_the_right_one(world):
    run = Sharded(world)
    run.claim(), run.shard(1), run.shard(2)
    assert "Give `shards: 2`" in world.run(run.trigger, mode="merge").log
    assert run.merge().code == 0


def test_aggregate_shards_say_what_the_ledger_shows_unless_it_is_elsewhere(world):
    vault, aggregate = world.github.add_repository("octo/vault"), {"artifact_detail": "aggregate"}
    steps = Sharded(world, ledger_repository=vault.name, **aggregate).all()
    assert "::warning" not in steps[0].log and "system1-ledger" not in world.repo.branches
    assert "name a private `ledger-repository`" in Sharded(world, **aggregate).claim().log


@pytest.mark.parametrize("inputs", [{}, {"split": "heldout"}, {"artifact_detail": "aggregate"}])
def test_shards_merge_into_one_run_that_can_be_recorded(world, inputs):
    whole, trigger = world.run(), world.dispatch()
    claim = world.run(trigger, mode="claim", shards=2, upload=False, **inputs)
    first, second = json.loads(claim.outputs["shard-list"])
    assert len(world.run(trigger, shard=first, **inputs).requests) == 6
    assert "shard-2-of-2" in world.run(trigger, mode="merge", shards=2, **inputs).summary
    world.run(trigger, shard=second, **inputs)
    merged = world.run(trigger, mode="merge", shards=2, api_key=None, **inputs)
    assert merged.code == 0 and len(world.provider.requests) == 24
    assert merged.evidence["summary"]["routing"] == whole.evidence["summary"]["routing"]
    assert world.run(trigger, mode="record", **inputs).outputs["proposal-url"]
    entries = json.loads(world.repo.files(world.repo.pulls[0].head_ref)["measurements.json"])
    assert {(entry["passed"], entry["total"]) for entry in entries} == {(6, 6)}
    assert not world.leaks(merged)


def test_a_heldout_shard_needs_a_claim(world):
    world.run()
    step = world.run(split="heldout", shard="1/2")
    assert (step.code, step.requests) == (2, [])
