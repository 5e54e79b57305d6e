"""What the campaign found, each at the exact moment that it needs."""

import os
import signal
import threading
from pathlib import Path

import pytest

from support.command import run, run_arguments, spawn
from support.fake_provider import KEY, Response


@pytest.mark.slow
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


@pytest.mark.slow
def test_ctrl_c_before_the_run_begins_is_quiet_and_not_a_result(provider):
    os.mkfifo("system1.toml")
    # A test run in the background would hand down an ignored SIGINT.
    process = spawn(
        *run_arguments(provider), preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    with Path("system1.toml").open("w"):  # Opens once the command is reading its settings.
        process.send_signal(signal.SIGINT)
        assert process.communicate() == ("", "")
    assert process.returncode == -signal.SIGINT
