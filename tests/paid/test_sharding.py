import os
import threading

import pytest

from support.command import read, run, run_arguments, spawn, system1
from support.fake_provider import KEY, Response

TIMINGS = ("decision_latency_seconds_including_failures", "service_latency_seconds")


def run_shards(provider, count, *flags, split="development"):
    files = [f"{split}-{index}.json" for index in range(1, count + 1)]
    for index, file in enumerate(files, start=1):
        run(provider, "--shard", f"{index}/{count}", *flags, split=split, output=file)
    return files


@pytest.mark.parametrize("count", [1, 5, 13])
def test_merged_shards_give_the_metrics_of_one_run(provider, count):
    flags = ["--repeats", 2, "--max-requests", 24]
    run(provider, *flags, output="whole.json")
    files = run_shards(provider, count, *flags)
    assert system1("merge", *reversed(files), "--output", "report.json").exit_code == 0

    merged, whole = read(), read("whole.json")
    for report in (merged, whole):
        for timing in TIMINGS:
            del report["summary"][timing]
    assert (merged["summary"], merged["case_order"]) == (whole["summary"], whole["case_order"])
    assert len(provider.requests) == 48
    assert system1("verify", "report.json", *flags, "--base-url", provider.url).exit_code == 0


def test_shards_together_stay_within_the_budget(provider):
    provider.script = lambda _: Response(503, headers={"Retry-After": "0"})
    run_shards(provider, 5, "--max-requests", 19, "--max-attempts", 10)
    assert len(provider.requests) == 19


def test_a_missing_repeated_or_foreign_shard_is_refused(provider, scratch):
    one, two, three = run_shards(provider, 3)
    run(provider, "--shard", "3/3", "--risk-threshold", 0.4, output="foreign.json")
    run(provider, "--shard", "2/3", output="again.json")
    run(provider, output="whole.json")
    mistakes = {
        "shard 2/3 is missing": [one, three],
        "more than once": [one, two, "again.json", three],
        "risk_threshold": [one, two, "foreign.json"],
        "not a shard": ["whole.json"],
    }
    for message, files in mistakes.items():
        result = system1("merge", *files, "--output", "report.json")
        assert result.exit_code == 2 and message in result.stderr
    assert not (scratch / "report.json").exists()
    assert "part of a run" in system1("verify", one, "--base-url", provider.url).stderr


def test_sharded_held_out_is_used_once_and_becomes_the_baseline(provider):
    run(provider, output="development.json")
    freeze = ["--freeze-from", "development.json"]
    files = run_shards(provider, 2, *freeze, split="heldout")
    assert system1("merge", *files, "--output", "merged.json").exit_code == 0
    for flags in ([], ["--shard", "1/2"], ["--shard", "1/3"]):
        assert run(provider, *freeze, *flags, split="heldout").exit_code == 2
    assert (run(provider, split="audit").exit_code, read()["drift"]["verdict"]) == (0, "stable")


def killed_and_merged(provider):
    """Shard 2 is killed while its second request is out."""
    killed = threading.Event()
    provider.script = lambda seen: (seen.number == 8 and killed.wait(60) and 0.5) or 0.1
    run(provider, "--shard", "1/2", output="one.json")
    arguments = run_arguments(provider, "--shard", "2/2", output="two.json")
    process = spawn(*arguments, env=os.environ | {"FINIC_API_KEY": KEY})
    provider.wait_for(8)
    process.kill()
    process.communicate()
    killed.set()
    assert system1("merge", "one.json", "two.json", "--output", "whole.json").exit_code == 3


@pytest.mark.slow
def test_a_killed_shard_is_refused_once_its_merge_was_resumed(provider):
    killed_and_merged(provider)
    run(provider, "--resume", output="whole.json")
    refused = run(provider, "--resume", "--shard", "2/2", output="two.json")
    assert refused.exit_code == 2 and "taken up whole" in refused.stderr
    assert (read("whole.json")["status"], len(provider.requests)) == ("complete", 12)


@pytest.mark.slow
def test_a_merge_is_refused_once_its_killed_shard_was_resumed(provider):
    killed_and_merged(provider)
    run(provider, "--resume", "--shard", "2/2", output="two.json")
    refused = run(provider, "--resume", output="whole.json")
    assert refused.exit_code == 2 and "at least 16" in refused.stderr
    run(provider, "--resume", "--max-requests", 16, output="whole.json")
    assert (read("whole.json")["status"], len(provider.requests)) == ("complete", 16)


def test_a_shard_is_told_the_budget_that_would_do_and_the_merge_states_it(provider):
    provider.script = lambda seen: Response(500) if seen.number == 8 else 0.1
    files = run_shards(provider, 2)
    again = ["--shard", "2/2", "--resume", "--retry-failed"]
    assert "at least 14" in run(provider, *again, output=files[1]).stderr
    assert run(provider, *again, "--max-requests", 14, output=files[1]).exit_code == 0
    system1("merge", *files, "--output", "report.json")
    assert (read()["http_attempts"], read()["config"]["max_requests"]) == (13, 14)
