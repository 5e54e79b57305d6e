"""Run the workflows that `init` wrote in a `World`, without act or a container.

It takes each job's condition, inputs, secret and permissions from the file in the repository.
What the called workflow adds to them is in `_CALLED`; `tests/workflows` runs the real ones.
"""

import re
from pathlib import PurePosixPath

from ruamel.yaml import YAML

from support.fake_provider import KEY

_CALLED = {
    "check.yml": {"mode": "check"},
    "evaluate.yml": {"mode": "run"},
    "drift.yml": {"split": "audit", "drift_issue": "true"},
}
_OPERATORS = {"||": "or", "&&": "and", "true": "True", "false": "False"}
_TOKEN = re.compile(r"'[^']*'|\|\||&&|[a-z][\w.-]*")


def value_of(text, context):
    """The value of one of GitHub's expressions, whose `||` and `&&` work as Python's do."""

    def in_python(match):
        word = match[0]
        return word if word.startswith("'") else _OPERATORS.get(word, repr(context.get(word, "")))

    code = _TOKEN.sub(in_python, " ".join(text.removeprefix("${{").removesuffix("}}").split()))
    return eval(code)


class Written:
    def __init__(self, world, *, variables=()):
        self.world, self.steps = world, []
        self._variables = {f"vars.{name}": "true" for name in variables}

    def dispatch(self, path, branch="main", **form):
        form = {name.replace("_", "-"): value for name, value in form.items()}
        trigger = self.world.dispatch(branch)
        fields = self._read(path, trigger)["on"]["workflow_dispatch"]["inputs"]
        assert form.keys() <= fields.keys(), "the form has no such field"
        defaults = {name: field.get("default", "") for name, field in fields.items()}
        return self.run(path, trigger, defaults | form)

    def run(self, path, trigger, inputs=None):
        """The one job that runs. If it records, that step is its `.recording`."""
        workflow = self._read(path, trigger)
        assert trigger.name in workflow["on"]
        context = {f"inputs.{name}": value for name, value in (inputs or {}).items()}
        context |= {"github.event_name": trigger.name, **self._variables}
        [job] = [job for job in workflow["jobs"].values() if value_of(job["if"], context)]
        given = {}
        for name, value in job["with"].items():
            value = value_of(value, context) if str(value).startswith("${{") else value
            given[name.replace("-", "_")] = str(value).lower() if type(value) is bool else value
        records, _ = given.pop("record", "") == "true", given.pop("command_ref", None)
        grants = {name.replace("-", "_"): level for name, level in job["permissions"].items()}
        called = _CALLED[PurePosixPath(job["uses"].partition("@")[0]).name]
        given = {"allow_paid": None, **given, **called}
        given["github_token"] = self.world.github.token(**grants)
        step = self._step(trigger, api_key=KEY if job.get("secrets") else None, **given)
        if records and step.outputs["status"] == "complete":
            step.recording = self._step(trigger, api_key=None, **given | {"mode": "record"})
        return step

    def _step(self, trigger, **inputs):
        self.steps.append(self.world.run(trigger, **inputs))
        return self.steps[-1]

    def _read(self, path, trigger):
        return YAML(typ="safe").load(self.world.repo.files(trigger.sha)[str(path)])
