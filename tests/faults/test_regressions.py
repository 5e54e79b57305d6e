"""What the campaign found, each at the exact moment that it needs."""

import os
import threading

from support.command import run, run_arguments, spawn
from support.fake_provider import KEY, Response


def test_a_held_out_run_taken_up_elsewhere_cannot_be_resumed_beside_it(provider):
    run(provider, output="development.json")
    flags = ["--freeze-from", "development.json"]
    provider.script = lambda seen: Response(401) if seen.number == 12 + 3 else 0.2
    assert run(provider, *flags, split="heldout", output="first.json").exit_code == 3

    go_on = threading.Event()
    provider.script = lambda seen: (seen.number > 12 + 4 or go_on.wait(60)) and 0.2
    arguments = run_arguments(provider, *flags, split="heldout", output="second.json")
    second = spawn(*arguments, env=os.environ | {"FINIC_API_KEY": KEY})
    provider.wait_for(12 + 4)
    first = run(provider, *flags, "--resume", split="heldout", output="first.json")
    go_on.set()
    second.communicate()

    assert (first.exit_code, len(provider.requests)) == (2, 12 + 12)
