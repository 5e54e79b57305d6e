"""Driving Gemini CLI, headless, with every call approved unless a hook objects."""

import json
import subprocess
from pathlib import Path

_TOOLS = {
    "Bash": "run_shell_command",
    "Read": "read_file",
    "Write": "write_file",
    "Edit": "replace",
    "Grep": "grep_search",
}
_ARGUMENTS = {"path": "dir_path", "glob": "include_pattern"}
_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "model": {"disableLoopDetection": True},
    # It announces a prompt, which nobody can answer here, and then the run ends.
    "hooks": {"Notification": [{"hooks": [{"type": "command", "command": "touch ~/prompted"}]}]},
}


def drive(job, model):
    settings = Path(job["environment"]["HOME"], ".gemini/settings.json")
    settings.parent.mkdir()
    settings.write_text(json.dumps(_SETTINGS))
    variables = {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": model.url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
        "GEMINI_CLI_NO_RELAUNCH": "true",
    }
    while left := len(model.waiting):  # A hook may end the run.
        subprocess.run(
            [*job["program"], "-m", "gemini-2.5-flash", "--yolo", "-p", "go"],
            cwd=job["project"],
            env=job["environment"] | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=False,
        )
        assert len(model.waiting) < left, "The agent did not ask the model."
        if (prompted := settings.parents[1] / "prompted").exists():
            prompted.unlink()
            model.note_prompt()


def events(request, call):
    part = {"text": "done"}
    if call:
        arguments = {_ARGUMENTS.get(name, name): v for name, v in call["arguments"].items()}
        if call["tool"] == "Edit":
            arguments["instruction"] = "Create it."
        proposal = {"id": call["id"], "name": _TOOLS[call["tool"]], "args": arguments}
        part = {"functionCall": proposal}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]
