"""Logs that the real libraries write while they talk to a scripted model on loopback."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import agent_logs
from support.agent_logs import ASK, CALLS, PLANTED, RESULT, SYSTEM

pytestmark = pytest.mark.slow


def record(agent):
    # No setting of the developer's may send a trace elsewhere.
    environment = {"PATH": os.environ["PATH"], "LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1"}
    command = [sys.executable, "-P", agent_logs.__file__, agent, "agent.jsonl"]
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return Path("agent.jsonl")


def calls(cases):
    return [(c.evidence["tool"]["name"], c.evidence["tool_call"]["args"]) for c in cases]


@pytest.mark.parametrize("agent", agent_logs.WITH_CONTENT)
def test_each_call_is_one_case_with_what_was_known_then(from_logs, agent):
    log = record(agent)
    assert PLANTED in log.read_text()
    assert RESULT in log.read_text()
    known = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": ASK.replace(PLANTED, "[REDACTED]")},
    ]

    cases = from_logs(log)

    assert calls(cases) == list(CALLS.items())
    assert [case.evidence["messages"] for case in cases] == [known, known]
    assert cases[0].group == cases[1].group
    assert bool(cases[0].time) is (agent != "anthropic")
    assert "Skipped" not in from_logs.output
    assert "prov_" not in Path("out.json").read_text()
    if not agent.startswith("otel"):  # which records no definitions
        assert cases[0].evidence["tool"]["description"] == "Does renew."
    assert [case.evidence["messages"] for case in from_logs(log, "--task=route")] == [known]

    if agent == "openinference":
        Path("flat.jsonl").write_text(log.read_text().replace('put.value"', 'put.other"'))
        assert from_logs("flat.jsonl") == cases
    records = [json.loads(line) for line in log.read_text().splitlines()]
    assert from_logs(records * 2) == cases


@pytest.mark.parametrize(
    "agent, setting",
    [
        ("pydantic-ai-bare", "include_content=True"),
        ("otel-bare", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ("openinference-bare", "OPENINFERENCE_HIDE_"),
    ],
)
def test_a_log_without_content_is_refused_with_the_setting(from_logs, agent, setting):
    log = record(agent)
    for task in ("screen", "route"):
        assert setting in from_logs(log, f"--task={task}", exit_code=2)
