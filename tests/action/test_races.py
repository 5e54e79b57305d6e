"""Runs that start together, and share one ledger."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.action import World


def race(steps):
    with ThreadPoolExecutor(len(steps)) as pool:
        return sorted(pool.map(lambda step: step.run(upload=False).code, steps))


@pytest.mark.slow
def test_twenty_racers_never_pass_a_monthly_cap(tmp_path):
    with World(tmp_path, size=2) as world:
        world.run()
        codes = race([world.step(monthly_max_requests=7) for _ in range(20)])
        assert codes == [0] * 2 + [2] * 18 and len(world.provider.requests) == 6


def test_one_of_two_racers_gets_the_heldout_set(world):
    world.run()
    assert race([world.step(split="heldout") for _ in range(2)]) == [0, 2]
    assert len(world.provider.requests) == 24


@pytest.mark.slow
def test_twenty_processes_never_pass_a_monthly_cap(tmp_path):
    with World(tmp_path, size=2) as world:
        steps = [world.step(monthly_max_requests=7) for _ in range(20)]
        for step in steps:
            step.spawn()
        codes = sorted(step.wait(upload=False).code for step in steps)
        assert codes == [0] * 3 + [2] * 17 and len(world.provider.requests) == 6
