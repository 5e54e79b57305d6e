import pytest

from support.command import read, run, system1
from support.fake_provider import Response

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
    assert "shard" in system1("verify", one, "--base-url", provider.url).stderr


def test_sharded_held_out_is_used_once_and_becomes_the_baseline(provider):
    run(provider, output="development.json")
    freeze = ["--freeze-from", "development.json"]
    files = run_shards(provider, 2, *freeze, split="heldout")
    assert system1("merge", *files, "--output", "merged.json").exit_code == 0
    for flags in ([], ["--shard", "1/2"], ["--shard", "1/3"]):
        assert run(provider, *freeze, *flags, split="heldout").exit_code == 2
    assert (run(provider, split="audit").exit_code, read()["drift"]["verdict"]) == (0, "stable")
