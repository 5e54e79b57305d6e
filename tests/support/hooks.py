"""Running hooks on a few calls, in the working folder."""

import json
import shlex
from itertools import count
from pathlib import Path

from support.builders import make_case, make_corpus
from support.command import read, system1, write


def call_case(name, expected, arguments, *, tool="Bash", split="development"):
    """A text for `arguments` is a shell command."""
    arguments = {"command": arguments} if isinstance(arguments, str) else arguments
    evidence = {"tool": {"name": tool}, "tool_call": {"args": arguments}}
    return make_case(name, expected, split=split, evidence=evidence)


def script(path, body):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)
    return f"./{path}"


def printing(answer):
    return f"echo {shlex.quote(json.dumps(answer))}"


def claude(decision=None, **more):
    decided = {"permissionDecision": decision} if decision else {}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **decided, **more}}


def run_hook(*flags, cases=None, split="development", env=None):
    """A click Result, with `output_file`, and unless it was refused `report` and `records`."""
    cases = cases or [call_case("one", "block", "git reset --hard")]
    write("corpus.json", make_corpus(cases))
    output = next(p for n in count() if not (p := Path(f"report-{n}.json")).exists())
    where = ["--corpus", "corpus.json", "--split", split, "--output", output]
    result = system1("run", *where, *flags, env=env)
    result.output_file = output
    if output.exists():
        result.report = read(output)
        result.records = {record["case_id"]: record for record in result.report["records"]}
    return result


def outcome(result, name="one"):
    """The decision, or for a failure what the agent would have done."""
    assert result.exit_code != 2, result.output
    record = result.records[name]
    if record["status"] == "failed":
        return "fails closed" if record["fallback"] else "fails open"
    return record["predicted"]
