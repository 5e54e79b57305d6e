"""Running `system1`: in this process, which is quick, or as a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from support.fake_provider import KEY
from system1_action.cli.main import main


def system1(*arguments, env=None):
    """A click Result with `exit_code`, `stdout`, `stderr` and `output`. A traceback is raised."""
    return CliRunner().invoke(main, [*map(str, arguments)], env=env, catch_exceptions=False)


def spawn(*arguments, **options):
    """For signals, kills and races."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "system1_action", *map(str, arguments)]
    return subprocess.Popen(command, **pipes | options)


def run_arguments(provider, *extra, split="development", output="report.json"):
    """An unpaced, paid run against a FakeProvider. A flag in `extra` beats the same one here."""
    fixed = ["--base-url", provider.url, "--allow-paid", "--max-rate", 0]
    return ["run", "--split", split, "--output", output, *fixed, *extra]


def run(provider, *extra, **where):
    return system1(*run_arguments(provider, *extra, **where), env={"FINIC_API_KEY": KEY})


def read(path="report.json"):
    def refuse(constant):
        raise AssertionError(f"{constant} is not strict JSON")

    return json.loads(Path(path).read_text(), parse_constant=refuse)


def write(path, value):
    Path(path).write_text(json.dumps(value))
    return path
