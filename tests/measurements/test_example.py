import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from system1_action.measurements import load_measurements

EXAMPLE = Path(__file__).parents[2] / "examples" / "measurements"
EMBEDDED = "src/support_desk/measurements.json"
PICK = "import support_desk as s; print(s.best_model(), s.__file__)"

pytestmark = pytest.mark.slow


def python(*arguments, cwd, **variables):
    command = [sys.executable, *arguments]
    result = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(source, site):
    offline = ["--no-deps", "--no-index", "--no-build-isolation"]
    python("-m", "pip", "install", *offline, "--target", site, source, cwd=site.parent)
    return str(site)


@pytest.fixture
def source(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "source")


def test_the_installed_package_picks_its_model_by_passed_over_total(source, tmp_path):
    as_recorded = install(source, tmp_path / "as-recorded")
    entries = json.loads((source / EMBEDDED).read_text())
    # Fewer passes than its rival, but the higher rate.
    entries[0] = {k: v for k, v in entries[0].items() if k != "wilson_95"} | {"total": 7}
    (source / EMBEDDED).write_text(json.dumps(entries))
    edited = install(source, tmp_path / "edited")
    shutil.rmtree(source)

    for site, model in ((as_recorded, "word-list"), (edited, "one-keyword")):
        assert python("-c", PICK, cwd=tmp_path, PYTHONPATH=site).startswith(f"{model} {site}")


def test_the_examples_evaluation_reproduces_its_embedded_file(source):
    python("-m", "pytest", "evals", cwd=source, PYTHONPATH="src", SYSTEM1_EVAL_RECORD="new.json")

    def figures(path):
        return [(entry.model, entry.passed, entry.total) for entry in load_measurements(path)]

    assert figures(source / "new.json") == figures(source / EMBEDDED)


def test_the_examples_server_shows_measurements_on_its_tool(source):
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(
        command=sys.executable, args=["-m", "support_desk.server"], cwd=source / "src"
    )

    async def read():
        async with Client(stdio_client(server), read_timeout_seconds=60) as client:
            return json.loads((await client.read_resource("system1://tools")).contents[0].text)

    (tool,) = asyncio.run(read())["tools"]
    assert (tool["name"], len(tool["measurements"])) == ("triage_ticket", 2)
