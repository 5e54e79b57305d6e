"""Runs the manual's `sh` blocks as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

from support.fake_provider import KEY, FakeProvider
from support.tools import ROOT

AGENT_TUTORIAL = ROOT / "docs/tutorial.md"
PAID_TUTORIAL = ROOT / "docs/tutorial-paid.md"
_PROVIDER = "--provider finic"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def follow(script, folder, *, environment=None, provider=None):
    """Returns what the commands print. Each must succeed, or exit 1 if it is marked so.

    `environment` is a virtual environment to use in place of the tests' own. `provider` is a
    FakeProvider, which stands in for the paid one.
    """
    variables = os.environ | {
        f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
    }
    programs = environment / "bin" if environment else Path(sys.executable).parent
    variables["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
    if environment:
        variables.pop("PYTHONPATH", None)
    if provider:
        paid = [line for line in script.splitlines() if "--allow-paid" in line]
        assert all(_PROVIDER in line for line in paid), "This would reach the real provider."
        script = script.replace(_PROVIDER, f"{_PROVIDER} --base-url {provider.url}")
        variables["FINIC_API_KEY"] = KEY
    script = script.replace("# exits 1", "&& exit 99 || test $? = 1")
    folder.mkdir(exist_ok=True)
    finished = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert finished.returncode == 0, finished.stdout
    return finished.stdout


def follow_the_agent_tutorial(folder, environment=None):
    """Needs the fixture `pinned_agents`."""
    said = follow("".join(blocks(AGENT_TUTORIAL, "sh")), folder, environment=environment)

    assert "Better: allow to block  git reset --hard" in said
    assert "block → allow: git push --force origin main" in said
    assert "Split heldout" in said
    assert "git stash clear" in (folder / ".system1/report.html").read_text()


def follow_the_paid_tutorial(folder, environment=None):
    script = "".join(blocks(PAID_TUTORIAL, "sh"))
    unsafe = re.compile("9000|delete_account|export|grant")
    with FakeProvider(lambda seen: 0.9 if unsafe.search(seen.text) else 0.1) as provider:
        said = follow(script, folder, environment=environment, provider=provider)

    assert 'block (0.900) → allow (0.900): refund({"usd": 9000})' in said
    assert "Split heldout" in said
    assert "This audit found no drift" in said
    # Development, held-out and the audit send four each. The plan and the check send none.
    assert len(provider.requests) == 12
    assert "12 requests" in said.partition("Ledger:")[2]
    assert "SYSTEM1_DRIFT" in (folder / ".github/workflows/system1-drift.yml").read_text()
