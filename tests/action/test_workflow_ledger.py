"""After runs in a workflow: finishing held-out, and local commands that need its ledger."""

import re
import subprocess
from pathlib import Path

import pytest

from support.action import Sharded, truthful
from support.command import system1
from support.fake_provider import Response


@pytest.mark.parametrize("outage", [Response(503), Response(402)])
def test_the_first_message_after_an_outage_names_the_step_that_works(world, outage):
    world.run()
    world.provider.script = lambda seen: truthful(seen) if seen.number <= 12 + 7 else outage
    step = world.run(split="heldout")

    first = next(line for line in step.log.splitlines() if line.startswith("::warning"))
    [budget] = re.findall(r"`resume` and `retry-failed`, and `max-requests` at (\d+)", first)
    assert "retry-failed" in step.summary.partition("<details>")[0]
    world.provider.script = truthful
    again = world.run(split="heldout", resume="true", retry_failed="true", max_requests=budget)
    assert (again.code, len(again.requests), again.evidence["second_look"]) == (0, 5, None)


@pytest.mark.slow
def test_the_advice_after_a_change_of_model_gives_a_new_freeze(world):
    world.run()
    world.provider.model = "grayson-1.1"
    stopped = world.run(split="heldout")
    assert (stopped.code, len(stopped.requests)) == (3, 1)

    [budget] = re.findall(r"`max-requests` at (\d+)", stopped.summary)
    assert len(world.run(max_requests=budget).requests) == 12
    assert world.run(split="heldout").code == 0


@pytest.mark.slow
def test_shards_that_another_model_answers_use_up_nothing(world):
    world.run()
    world.provider.model = "grayson-1.1"
    *_, merged = Sharded(world, split="heldout").all()

    assert (merged.code, merged.evidence["stop_reason"]) == (3, "other_model")
    assert len(world.provider.requests) == 12 + 2
    assert not any(run["heldout_cases"] for run in world.ledger()["runs"].values())


def write_all(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(content)


@pytest.mark.slow
def test_retire_and_sweep_reach_the_workflows_ledger_by_the_advice_they_print(world, monkeypatch):
    world.run()
    world.run(split="heldout")
    origin, clone = (world._folder / name for name in ("origin", "clone"))
    git = "git -c user.name=t -c user.email=t@example.com"
    origin.mkdir(), clone.mkdir()
    monkeypatch.chdir(origin)
    write_all(world.repo.files("system1-ledger"))
    subprocess.run(
        f"git init -qb system1-ledger && git add . && {git} commit -qm x", shell=True, check=True
    )
    monkeypatch.chdir(clone)
    write_all(world.repo.files("main"))
    subprocess.run(f"git init -q && git remote add origin {origin}", shell=True, check=True)

    refusals = [system1(*words) for words in (["corpus", "retire"], ["sweep"])]
    assert [each.exit_code for each in refusals] == [2, 2]
    [command] = {re.search("`(git fetch.*?)`", each.stderr, re.DOTALL)[1] for each in refusals}
    subprocess.run(command.split(), check=True, capture_output=True)

    assert "Screening: 6 cases" in system1("sweep").stdout
    assert "Moved 12 spent cases" in system1("corpus", "retire").stdout
    assert "12 cases, complete" in system1("ledger").stdout
