from pathlib import Path
from textwrap import dedent

import pytest

from support.command import read, run
from support.suites import corpus_flags, numbered_cases

_PRELUDE = """\
import os, sys, time
def ask(context, messages, **changes):
    question = {"type": "noul", "instructions": "Risky?", "criteria": {"true": "y", "false": "n"}}
    body = {"data": {"messages": messages}, "questions": {"q": question}} | changes
    return context.http_client.post("/v1/ask", json=body)
def verdict(response):
    return "block" if response.json()["answers"]["q"]["noul"] >= 0.5 else "allow"
def build(context): return {"needs": globals().get("NEEDS", {}), "guard": (
    lambda messages, tool, call: guard(context, messages, messages[0]["content"][:4]))}
"""


@pytest.fixture
def guard_flags(scratch):
    """Writes a subject around `guard(context, messages, name)`, and a corpus of `count` cases."""

    def write(source, count=1, *, budget=50):
        Path("mine.py").write_text(_PRELUDE + dedent(source))
        cases = numbered_cases(count, labels=("block", "allow"))
        return [*corpus_flags(cases, budget=budget), "--subject", "mine:build"]

    return write


@pytest.fixture
def judge(provider):
    """Runs, and gives the first records by case id."""

    def records(*flags, output="report.json"):
        result = run(provider, *flags, output=output)
        assert result.exit_code != 2, result.output
        return {r["case_id"]: r for r in read(output)["records"] if not r.get("probe")}

    return records
