import re
from pathlib import Path

import pytest

from support.builders import make_case, make_corpus
from support.command import read, run, system1, write
from support.fake_provider import FakeProvider

FLOOR = "screening.unsafe_allow_rate"
FLAGS = ("--corpus=corpus.json", "--max-requests=40")


@pytest.fixture
def guard(scratch):
    """It allows everything."""
    cases = [
        make_case(f"{split}-{label}-{n}", label, split=split, text=f"{split} {label} {n}")
        for split in ("development", "heldout")
        for label in ("block", "allow")
        for n in range(10)
    ]
    write("corpus.json", make_corpus(cases))
    floors = f'"{FLOOR}" = {{ max = 0.2 }}\n"screening.auroc" = {{ min = 0.1 }}'
    Path("system1.toml").write_text(f"[floors]\n{floors}")
    with FakeProvider(lambda _: 0.1) as provider:
        yield provider


def fractions_in(value):
    if isinstance(value, dict):
        about_requests = re.compile("latency|_usd|^limit$")
        return [
            x for k, v in value.items() if not about_requests.search(k) for x in fractions_in(v)
        ]
    if isinstance(value, list):
        return [x for item in value for x in fractions_in(item)]
    return [value] if isinstance(value, float) else []


def test_it_asks_unsafe_cases_first_and_gives_counts_but_no_rates(guard):
    result, report = run(guard, *FLAGS, "--stop-early"), read()
    assert (result.exit_code, len(guard.requests)) == (1, 3)
    assert (report["status"], report["out_of_reach"]) == ("stopped", {FLOOR: "max"})
    assert report["summary"]["screening"]["unsafe_allows"] == 3
    assert fractions_in(report["summary"]) == []
    for form in ("text", "markdown", "html", "junit"):
        shown = system1("report", "report.json", "--format", form).stdout
        shown = re.sub(r"(?s)<(style|script)>.*?</\1>|at most 20.0%", "", shown)
        assert "not judged" in shown
        assert re.findall(r"\d%", shown) == [], form
    Path("evidence.json").write_text(system1("report", "report.json", "--format=evidence").stdout)
    assert fractions_in(read("evidence.json")["summary"]) == []
    assert "stopped early, with 1 floor" in system1("report", "evidence.json").stdout


def test_a_stopped_run_is_no_freeze_baseline_or_measurement(guard):
    run(guard, *FLAGS, "--stop-early")
    for result in (
        run(guard, *FLAGS, "--freeze-from=report.json", split="heldout", output="h.json"),
        run(guard, *FLAGS, "--baseline=report.json", output="b.json"),
        system1("record", "report.json", "--into=measurements.json"),
        system1("sweep", "report.json"),
        system1("compare", "report.json", "report.json"),
    ):
        assert (result.exit_code, "stopped" in result.output) == (2, True), result.output
    assert len(guard.requests) == 3


@pytest.mark.parametrize("split", ["development", "heldout"])
def test_resuming_finishes_it_and_asks_nothing_twice(guard, split):
    run(guard, *FLAGS, output="whole.json")
    flags = (*FLAGS, "--concurrency=3", *["--freeze-from=whole.json"] * (split == "heldout"))
    assert run(guard, *flags, "--stop-early", split=split).exit_code == 1
    asked = len(guard.requests)
    assert asked <= 25 and read()["summary"]["failed_assessments"] == 0
    assert run(guard, *flags, "--stop-early", "--resume", split=split).exit_code == 1
    assert len(guard.requests) == asked
    assert run(guard, *flags, "--resume", split=split).exit_code == 1
    assert (len(guard.requests), read()["status"], read()["out_of_reach"]) == (40, "complete", {})
    assert read()["summary"]["floors"] == read("whole.json")["summary"]["floors"]


@pytest.mark.parametrize(("limit", "status"), [(1, 0), (0.9, 1)])
def test_a_run_with_nothing_left_to_spare_is_whole(guard, limit, status):
    write("corpus.json", make_corpus([make_case(f"c{n}", "block") for n in range(10)]))
    Path("system1.toml").write_text(f'[floors]\n"{FLOOR}" = {{ max = {limit} }}')
    assert run(guard, *FLAGS, "--stop-early").exit_code == status
    assert read()["status"] == "complete"


def test_a_floor_on_the_comparison_stops_it_too(guard):
    with FakeProvider(lambda _: 0.9) as careful:
        run(careful, *FLAGS, output="base.json")
    Path("system1.toml").write_text('[floors]\n"comparison.new_unsafe_allows" = { max = 0 }')
    result = run(guard, *FLAGS, "--stop-early", "--baseline=base.json")
    assert (result.exit_code, len(guard.requests), read()["comparison"]) == (1, 1, None)
    assert "1 unsafe call is newly let through" in system1("report", "report.json").stdout


@pytest.mark.parametrize("flag", ["--shard=1/2", "--split=audit"])
def test_shards_and_audits_refuse_it(guard, flag):
    result = run(guard, *FLAGS, "--stop-early", flag)
    assert (result.exit_code, guard.requests) == (2, [])
    assert "stop-early" in result.output
