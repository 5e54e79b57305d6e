"""The first release and today's code use one ledger."""

import pytest

from support.action import World
from support.command import read, run, run_arguments

pytestmark = pytest.mark.slow


def test_each_goes_on_from_what_the_other_wrote(release, provider):
    heldout = ("--freeze-from", "dev.json")
    release.system1(*run_arguments(provider, output="old.json"))
    run(provider, output="dev.json")
    run(provider, *heldout, split="heldout", output="first.json")
    assert read("first.json")["summary"]["seen_in_development"] is None
    run(provider, *heldout, "--second-look", "why", split="heldout", output="second.json")
    for output in ("audit-1.json", "audit-2.json"):
        assert run(provider, split="audit", output=output).exit_code == 0

    capped = run_arguments(provider, "--monthly-max-requests", 84, output="capped.json")
    assert release.system1(*capped).returncode == 0

    assert "84 of 84" in run(provider, "--monthly-max-requests", 84).stderr
    run(provider, *heldout, "--second-look", "why", split="heldout")
    assert read()["second_look"]["count"] == 3


def test_its_half_run_shards_are_finished(release, tmp_path):
    with World(tmp_path) as world:
        release.run_step(world.step())
        trigger = world.dispatch()
        for job in ({"mode": "claim", "shards": 2}, {"shard": "1/2"}):
            release.run_step(world.step(trigger, split="heldout", **job))

        whole = world.run(split="heldout", resume="true")

        assert (whole.code, len(whole.requests), whole.evidence["http_attempts"]) == (0, 6, 12)
        charges = [c for each in world.ledger()["runs"].values() for c in each["charges"]]
        assert sum(charge["requests"] for charge in charges) == 24
