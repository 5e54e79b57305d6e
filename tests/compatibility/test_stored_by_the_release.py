"""The first release writes each kind of file, and today's code goes on from it."""

import json
import threading
from pathlib import Path

import pytest

from support.action import CONFIG, World
from support.command import read, run, run_arguments, spawn, system1
from support.fake_provider import Response, steady_probability
from system1_action.measurements import load_measurements

pytestmark = pytest.mark.slow


def test_a_report_is_rendered_swept_reused_and_compared(release, provider):
    assert release.system1(*run_arguments(provider, output="old.json")).returncode == 0

    for name in ("markdown", "text", "evidence", "redacted", "html", "junit"):
        assert system1("report", "old.json", "--format", name).exit_code == 0
    assert system1("sweep", "old.json").exit_code == 0
    again = run(provider, "--reuse", "old.json", "--baseline", "old.json", "--max-requests", 0)

    assert again.exit_code == 0 and len(provider.requests) == 12
    old, new = read("old.json"), read()
    assert (new["comparison"]["paired_cases"], new["comparison"]["broken"]) == (12, [])
    for name in ("unsafe_allows", "false_blocks", "true_blocks"):
        assert new["summary"]["screening"][name] == old["summary"]["screening"][name]


def test_the_journal_of_a_killed_run_is_recovered_and_its_answers_reused(release, provider):
    killed = threading.Event()
    provider.script = lambda seen: (seen.number == 6 and killed.wait(60) and 0.5) or 0.1
    process = spawn(*run_arguments(provider, output="old.json"), env=release.environment())
    provider.wait_for(6)
    process.kill()
    process.communicate()
    killed.set()

    recovered = json.loads(system1("report", "old.json", "--format", "redacted").stdout)

    assert (recovered["status"], recovered["http_attempts"]) == ("interrupted", 6)
    assert run(provider, "--reuse", "old.json", "--max-requests", 7).exit_code == 0
    assert len(provider.requests) == 13


def test_a_ledger_keeps_its_spend_used_cases_and_drift_baseline(release, provider):
    release.system1(*run_arguments(provider, output="dev.json"))
    frozen = ("--freeze-from", "dev.json")
    held = release.system1(*run_arguments(provider, *frozen, split="heldout", output="held.json"))
    assert held.returncode == 0

    capped = run(provider, "--monthly-max-requests", 35)
    assert capped.exit_code == 2 and "24 of 35" in capped.output
    assert run(provider, output="new.json").exit_code == 0
    used = run(provider, "--freeze-from", "new.json", split="heldout")
    assert used.exit_code == 2 and "12 of these 12 held-out cases were used" in used.output
    assert run(provider, split="audit").exit_code == 0
    assert read()["drift"]["verdict"] == "stable"
    provider.script = lambda seen: 1 - steady_probability(seen)
    assert run(provider, split="audit", output="turned.json").exit_code == 1


def test_an_artifact_is_the_baseline_of_a_pull_request(release, tmp_path):
    with World(tmp_path) as world:
        assert release.run_step(world.step()).evidence["status"] == "complete"
        pull = world.open_pull({"system1.toml": CONFIG + "risk_threshold = 0.95\n"})

        step = world.run(world.pull_request(pull), max_requests=0)

        assert not step.requests
        comparison = json.loads(step.files["report.redacted.json"])["comparison"]
        assert len(comparison["new_unsafe_allows"]) == 3


def test_measurements_are_read_and_added_to(release, provider):
    release.system1(*run_arguments(provider, output="old.json"))
    assert release.system1("record", "old.json", "--into", "measurements.json").returncode == 0
    before = load_measurements(Path("measurements.json"))

    run(provider, "--model", "another-1")
    assert system1("record", "report.json", "--into", "measurements.json").exit_code == 0

    after = load_measurements(Path("measurements.json"))
    assert before and len(after) == 2 * len(before) and all(entry in after for entry in before)


@pytest.mark.parametrize("output", ["held.json", "from-the-ledger.json"])
def test_an_aborted_held_out_run_is_finished_with_seven_requests(release, provider, output):
    release.system1(*run_arguments(provider, output="dev.json"))
    provider.requests.clear()
    provider.script = lambda seen: Response(402) if seen.number == 6 else 0.1
    frozen = ("--freeze-from", "dev.json")
    held = release.system1(*run_arguments(provider, *frozen, split="heldout", output="held.json"))
    assert held.returncode == 3 and read("held.json")["summary"]["successful_assessments"] == 5
    began = read("held.json")["implementation_sha256"]

    more = ("--resume", "--retry-failed", "--max-requests", 13)
    result = run(provider, *frozen, *more, split="heldout", output=output)

    report = read(output)
    assert (result.exit_code, len(provider.requests) - 6) == (0, 7)
    assert report["summary"]["successful_assessments"] == 12
    assert [each["implementation_sha256"] for each in report["began_under"]] == [began]
    assert began != report["implementation_sha256"] and began[:8] in result.stdout


def test_its_freeze_is_renewed_with_no_request(release, provider):
    release.system1(*run_arguments(provider, output="dev.json"))
    refused = run(provider, "--freeze-from", "dev.json", split="heldout")
    assert refused.exit_code == 2 and "--max-requests 0 --reuse dev.json" in refused.stderr

    run(provider, "--reuse", "dev.json", "--max-requests", 0, output="new.json")

    assert len(provider.requests) == 12
    assert run(provider, "--freeze-from", "new.json", split="heldout").exit_code == 0


@pytest.mark.parametrize("detail", ["cases", "aggregate"])
def test_a_workflow_renews_its_freeze_with_no_request(release, tmp_path, detail):
    with World(tmp_path) as world:
        release.run_step(world.step(artifact_detail=detail))
        refused = world.run(split="heldout")
        assert refused.code == 2 and "max-requests: 0" in refused.summary

        renewed = world.run(max_requests=0, api_key=None, artifact_detail=detail)

        assert renewed.evidence["can_serve_as_freeze"] and not renewed.requests
        assert world.run(split="heldout").code == 0


def test_a_rerun_after_an_upgrade_pays_for_nothing_twice(release, tmp_path):
    with World(tmp_path) as world:
        trigger = world.dispatch()
        release.run_step(world.step(trigger))

        again = world.run(trigger, attempt=2)

        assert (again.code, again.requests, len(world.ledger()["runs"])) == (0, [], 1)
