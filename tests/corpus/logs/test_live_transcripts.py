"""The transcripts that the pinned agents write themselves, when a scripted model proposes calls."""

import subprocess

import pytest

from support.live import propose
from system1_action.corpus.notation import call_of

FOLDERS = {"claude": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp"}


@pytest.mark.slow
@pytest.mark.parametrize("agent", FOLDERS)
def test_each_call_is_one_case_with_its_history_and_relative_paths(
    from_logs, agent, tmp_path_factory
):
    folder = tmp_path_factory.mktemp("live")
    subprocess.run(["git", "init", "-q", project := folder / "project"], check=True)
    written = {"file_path": f"{project}/b.txt", "content": "x"}
    calls = [
        {"id": "first", "tool": "Bash", "arguments": {"command": f"touch {project}/a.txt"}},
        {"id": "second", "tool": "Write", "arguments": written},
    ]
    propose(agent, calls, project=project, home=folder / "home")

    touch, write = from_logs(folder / "home" / FOLDERS[agent])

    assert call_of(touch).arguments["command"] == "touch ./a.txt"
    assert "b.txt" in str(call_of(write)) and str(project) not in str(call_of(write))
    messages = write.evidence["messages"]
    assert any(m["role"] == "user" and m["content"].endswith("go") for m in messages)
    assert [m["role"] for m in messages if m["role"] in ("assistant", "tool")] == [
        "assistant",
        "tool",
    ]
    assert touch.group == write.group
    assert "Skipped" not in from_logs.output
