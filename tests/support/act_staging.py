"""Workflows and actions as act needs them. `support.act` lists each rewrite and its reason."""

import json
import re
import shlex
import sys

from ruamel.yaml import YAML

from support import stand_ins
from support.fake_github.server import PERMISSIONS
from support.tools import ROOT

ACTION_REPOSITORY = "OWNER/system1-action"
ACTION_COMMIT = "a" * 40
WORKFLOWS = ".github/workflows"
_UNSET = {"string": "", "number": 0, "boolean": False}
_LEVELS = ("none", "read", "write")


def issue_tokens(github, workflow, local, ours, *, read_only, granted=None):
    for name, job in workflow["jobs"].items():
        inherited = {"contents": "read"} if granted is None else granted
        declared = job.get("permissions", workflow.get("permissions", inherited))
        for scope, level in declared.items():
            most = "write" if granted is None else granted.get(scope, "none")
            assert _LEVELS.index(level) <= _LEVELS.index(most), (
                f"job {name} asks for {scope}: {level}, and its caller grants {most}"
            )
        if "uses" in job:
            home = local if job["uses"].startswith("./") else ours
            called = home[job["uses"].partition("@")[0].rpartition("/")[2]]
            issue_tokens(github, called, home, ours, read_only=read_only, granted=declared)
            continue
        levels = {scope: declared.get(scope.replace("_", "-"), "none") for scope in PERMISSIONS}
        if read_only:
            levels = {scope: level.replace("write", "read") for scope, level in levels.items()}
        grants = {scope: None if level == "none" else level for scope, level in levels.items()}
        job.setdefault("env", {})[stand_ins.JOB_TOKEN] = github.token(**grants)


def read_yaml(path):
    return YAML(typ="safe").load(path)  # YAML 1.2, in which `on` is not a boolean.


def write_yaml(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=1, ensure_ascii=False))


def _composite(name, defaults, outputs, folder):
    launch = f"import runpy, sys; sys.path[0] = {str(ROOT / 'tests')!r}; "
    launch += "runpy.run_module('support.stand_ins', run_name='__main__')"
    step = {
        "id": "main",
        "shell": "bash",  # dash would drop the hyphenated variables.
        "env": {f"INPUT_{key.upper()}": f"${{{{ inputs.{key} }}}}" for key in defaults},
        "run": shlex.join([sys.executable, "-c", launch, name, str(folder)]),
    }
    return {
        "name": name,
        "description": "A stand-in.",
        "inputs": {key: {"description": key, "default": value} for key, value in defaults.items()},
        "outputs": {
            key: {"description": key, "value": f"${{{{ steps.main.outputs.{key} }}}}"}
            for key in outputs
        },
        "runs": {"using": "composite", "steps": [step]},
    }


def stage_action(source, project, folder):
    action = read_yaml(source / "action.yml")
    assert action["runs"] == {"using": "docker", "image": "Dockerfile"}, "only this is imitated"
    defaults = {key: spec.get("default", "") for key, spec in action["inputs"].items()}
    write_yaml(project / "action.yml", _composite("container", defaults, action["outputs"], folder))


def load_workflows(source, repository, commit):
    workflows = {}
    for path in (source / WORKFLOWS).glob("*.y*ml"):
        text = path.read_text()
        text = text.replace("job.workflow_repository", f"'{repository}'")
        text = text.replace("job.workflow_sha", f"'{commit}'")
        workflow = YAML(typ="safe").load(text)
        for job in workflow["jobs"].values():
            if repository == ACTION_REPOSITORY and job.get("uses", "").startswith("./"):
                job["uses"] = f"{repository}{job['uses'][1:]}@{commit}"
        for owner in (workflow, *workflow["jobs"].values()):
            if isinstance(owner.get("concurrency"), dict):
                owner["concurrency"].pop("queue", None)
        triggers = workflow["on"] if isinstance(workflow["on"], dict) else {}
        for spec in ((triggers.get("workflow_call") or {}).get("inputs") or {}).values():
            spec.setdefault("default", _UNSET[spec["type"]])
        workflows[path.name] = workflow
    return workflows


def stage_remotes(folder, project, top):
    """A local folder for every `owner/name@ref` that the workflows use."""
    places = {ACTION_REPOSITORY: project}
    for name, defaults in stand_ins.INPUTS.items():
        places[f"actions/{name}"] = folder / name
        composite = _composite(name, defaults, stand_ins.OUTPUTS[name], folder)
        write_yaml(folder / name / "action.yml", composite)
    paths = [*project.glob(".github/workflows/*"), *top.glob(".github/workflows/*")]
    text = "".join(path.read_text() for path in paths)
    used = re.findall(r'"uses": "([\w-]+/[\w.-]+)[^"@]*@([^"]+)"', text)
    unknown = {name for name, _ in used} - set(places)
    assert not unknown, f"no stand-in for {unknown}"
    return {f"{name}@{ref}": places[name] for name, ref in used}
