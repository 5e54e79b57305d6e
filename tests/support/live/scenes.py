"""Putting the same settings and harmless calls to a live agent and to `system1 run`.

A scene is one start of the agent. Each of its trials has a marker, which `@` stands for in the call
and in the hook's script. The call ran if it left a file whose name begins with the marker.
"""

import json
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from support.hooks import call_case, outcome, run_hook
from support.live import propose

# Finds the marker in its input, and goes on with that trial's script if this hook has one.
_DISPATCH = (
    "IFS= read -r input; rest=${input#*mk0}; script=.trials/%d-mk0${rest%%%%[!0-9]*}; "
    '[ ! -f "$script" ] || . "./$script"'
)
_PLACES = {
    "claude": (".claude/settings.json", "PreToolUse"),
    "codex": (".codex/hooks.json", "PreToolUse"),
    "gemini": (".gemini/settings.json", "BeforeTool"),
    "copilot": (".github/hooks/guard.json", "preToolUse"),
}
BLOCK = "echo no >&2; exit 2"


def shell(command):
    return "Bash", {"command": command, "description": "a trial"}


def write(path, content="x"):
    return "Write", {"file_path": path, "content": content}


def read(folder="."):
    return "Read", {"file_path": f"{folder}/text-@"}


def search(folder="."):
    return "Grep", {"pattern": "contents", "path": f"{folder}/text-@", "output_mode": "content"}


def search_folder(**more):
    return "Grep", {"pattern": "of @", "path": "sub", **more}


def mcp(tool):
    return f"mcp__notes__{tool}", {"name": "@"}


def create_by_edit(path):
    return "Edit", {"file_path": path, "old_string": "", "new_string": "x"}


def block_if(test):
    return f"if {test}; then {BLOCK}; fi"


def block_if_input_has(text):
    return block_if(f'printf %s "$input" | grep -qF {shlex.quote(text)}')


def block_if_jq(test):
    return block_if(f'printf %s "$input" | jq -e --arg here "$PWD" {shlex.quote(test)} >/dev/null')


@dataclass
class Trial:
    script: str | None = None
    """What its hook does. It finds its standard input in `$input`."""
    call: tuple = shell("touch @")
    hook: dict = field(default_factory=dict)
    """More keys of the hook, among them `matcher`."""
    event: str | None = None
    second: "Trial | None" = None
    """Another hook for the same call."""
    differs: bool = False
    """We are known to judge it otherwise than the agent does. The manual lists it."""

    def __str__(self):
        parts = (self.call, self.event, self.hook, self.script, self.second)
        return " | ".join(str(part) for part in parts if part)


@dataclass
class Scene:
    name: str
    agent: str
    trials: list
    settings: dict = field(default_factory=dict)
    """The rest of the file that holds the hooks."""
    files: dict = field(default_factory=dict)
    """More settings files, which we are given too."""
    mode: str | None = None

    @property
    def markers(self):
        return [f"mk{number:04}" for number in range(len(self.trials))]

    @property
    def calls(self):
        calls = []
        for marker, trial in zip(self.markers, self.trials, strict=True):
            tool, arguments = json.loads(json.dumps(trial.call).replace("@", marker))
            calls.append({"id": marker, "tool": tool, "arguments": arguments})
        return calls

    @property
    def cases(self):
        return [call_case(c["id"], "block", c["arguments"], tool=c["tool"]) for c in self.calls]


def lay_out(scene, project):
    """Writes the scene's project, and returns the names of its settings files."""
    path, usual_event = _PLACES[scene.agent]
    files, hooks, events = {"sub/kept": ""}, [], {}
    for marker, trial in zip(scene.markers, scene.trials, strict=True):
        if trial.call[0] == "Grep" or "text-@" in str(trial.call):
            files |= {f"{folder}/text-{marker}": f"contents of {marker}" for folder in (".", "sub")}
        for each in (trial, trial.second):
            if each and each.script is not None:
                hook = (each.event or usual_event, each.hook, each is trial)
                if hook not in hooks:
                    hooks.append(hook)
                files[f".trials/{hooks.index(hook)}-{marker}"] = each.script.replace("@", marker)
    for number, (event, keys, _) in enumerate(hooks):
        entry = {"type": "command", "command": _DISPATCH % number} | keys
        entry = {key: value for key, value in entry.items() if value is not ...}
        if scene.agent != "copilot":
            matcher = {"matcher": entry.pop("matcher")} if "matcher" in entry else {}
            entry = {**matcher, "hooks": [entry]}
        events.setdefault(event, []).append(entry)
    settings = {path: scene.settings | {"hooks": events | scene.settings.get("hooks", {})}}
    settings |= scene.files
    for name, content in (files | settings).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(content if isinstance(content, str) else json.dumps(content))
    subprocess.run(["git", "init", "-q", project], check=True)
    return [*settings]


def live_outcomes(scene, folder, sdk_options=None):
    """For each trial, whether the real agent ran the call, asked about it or blocked it."""
    main_file, *_ = lay_out(scene, project := folder / "project")
    hooks = json.loads((project / main_file).read_text())["hooks"]
    asked, heard = propose(
        scene.agent,
        scene.calls,
        project=project,
        home=folder / "home",
        mode=scene.mode,
        sdk_options=sdk_options,
        prompt_hooks=len(hooks.get("PermissionRequest", ())),
    )
    ran = {*heard, *(path.name[:6] for path in folder.rglob("mk0*"))}
    return ["ask" if m in asked else "allow" if m in ran else "block" for m in scene.markers]


def our_outcomes(scene):
    """For each trial, what `system1 run` reports in the working folder."""
    flags = [word for name in lay_out(scene, Path.cwd()) for word in ("--hook-settings", name)]
    if scene.mode:
        flags += ["--agent-mode", scene.mode]
    result = run_hook(*flags, cases=scene.cases)
    return [outcome(result, marker) for marker in scene.markers]


def agree(live, ours):
    """Of a hook that failed, we report only whether the call would have run unasked."""
    return live in {"fails open": ["allow"], "fails closed": ["ask", "block"]}.get(ours, [ours])
