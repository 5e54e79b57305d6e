"""What programs can be written against, as data. `python -m support.interface` prints it."""

import dataclasses
import inspect
import json
from functools import cached_property
from importlib import import_module

import click

from support.act_staging import read_yaml
from support.tools import ROOT
from system1_action.cli.main import main

REUSABLE_WORKFLOWS = ("check.yml", "command.yml", "drift.yml", "evaluate.yml")


def commands(group=main, prefix=""):
    found = {}
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            found |= commands(command, f"{prefix}{name} ")
        else:
            found[prefix + name] = dict(_parameters(command))
    return found


def _parameters(command):
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for each in command.params:
        names = [f"argument {arguments.index(each) + 1}"] if each in arguments else each.opts
        for name in names:
            yield (
                name,
                {
                    "required": each.required,
                    "is_flag": getattr(each, "is_flag", False),
                    "repeatable": each.multiple or each.nargs == -1,
                    "choices": [*getattr(each.type, "choices", ())],
                },
            )


def workflows():
    found = {}
    for name in REUSABLE_WORKFLOWS:
        call = read_yaml(ROOT / ".github/workflows" / name)["on"]["workflow_call"]
        inputs = call.get("inputs", {})
        found[name] = {
            "inputs": {key: spec["type"] for key, spec in inputs.items()},
            "required": [key for key, spec in inputs.items() if spec.get("required")],
            "secrets": [*call.get("secrets", {})],
            "outputs": [*call.get("outputs", {})],
        }
    return found


def python_names():
    measurements = import_module("system1_action.measurements")
    context = import_module("system1_action.subjects.context").SubjectContext
    named = {f"measurements.{name}": getattr(measurements, name) for name in measurements.__all__}
    return {
        name: _shape(value)
        for name, value in (named | {"subjects.context.SubjectContext": context}).items()
    }


def _shape(value):
    if inspect.isfunction(value):
        parameters = inspect.signature(value).parameters.values()
        return {
            "positional": [p.name for p in parameters if p.kind is not p.KEYWORD_ONLY],
            "required": [p.name for p in parameters if p.default is p.empty],
            "names": [p.name for p in parameters],
        }
    fields = [*getattr(value, "model_fields", ())]
    if dataclasses.is_dataclass(value):
        fields = [field.name for field in dataclasses.fields(value)]
    members = [
        name
        for name, member in vars(value).items()
        if isinstance(member, property | cached_property) or inspect.isfunction(member)
        if not name.startswith("_")
    ]
    return {"positional": [], "required": [], "names": fields + members}


def interface():
    action = read_yaml(ROOT / "action.yml")
    return {
        "commands": commands(),
        "action": {"inputs": [*action["inputs"]], "outputs": [*action["outputs"]]},
        "workflows": workflows(),
        "python": python_names(),
    }


if __name__ == "__main__":
    print(json.dumps(interface(), indent=1))
