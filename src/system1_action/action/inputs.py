"""The action's inputs: its own, and one for each flag of `system1 run`."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, get_origin

from pydantic import Field, ValidationError
from pydantic.fields import FieldInfo

from system1_action.core.errors import describe_problems, refusal_listing
from system1_action.core.vocabulary import Model
from system1_action.paid.ledger.stores import DEFAULT_BRANCH
from system1_action.settings.declared import Settings
from system1_action.settings.loading import with_opt_in
from system1_action.settings.marks import Mark, is_list, marked

_Secret = Annotated[str | None, Mark.SECRET | Mark.NO_WORKFLOW, Field(repr=False)]


class ActionInputs(Model, use_attribute_docstrings=True):
    """After a change here, run `make generate`. A number that may be 0 is unset at 0."""

    mode: Annotated[
        Literal["run", "check", "command", "claim", "merge", "record", "compare"], Mark.NO_WORKFLOW
    ] = "run"
    """What to do."""
    api_key: _Secret = None
    """The provider's key. Pass a secret."""
    github_token: _Secret = None
    """Reads artifacts, and writes the comment and the ledger."""
    pr_number: int = Field(default=0, ge=0)
    """The pull request to comment on. Default: the event's, or the branch's."""
    freeze_run_id: int = Field(default=0, ge=0)
    """Take the freeze only from this workflow run's artifact."""
    reuse_answers: Annotated[bool, Mark.CHECK] = True
    """In development, send only the requests that have no stored answer."""
    artifact_detail: Annotated[Literal["cases", "aggregate"], Mark.SUITE] = "cases"
    """aggregate publishes nothing per case."""
    report_recipient: Annotated[str | None, Mark.DRIFT] = None
    """An age public key. The full report joins the artifact, encrypted to it."""
    template: str | None = None
    """Your own summary template. A pull request gets its base branch's."""
    commit_status: bool = False
    """Set a commit status that carries the floors."""
    ledger_repository: Annotated[str | None, Mark.SUITE] = None
    """OWNER/NAME of the repository that holds the ledger. Default: this one."""
    ledger_branch: Annotated[str, Mark.SUITE] = DEFAULT_BRANCH
    """The ledger's branch."""
    ledger_token: _Secret = None
    """Writes the ledger. Default: github-token."""
    allow_any_branch: bool = False
    """Allow held-out runs and baseline changes off the default branch."""
    subject_install: Annotated[str | None, Mark.SUITE] = None
    """A project folder or requirements file to install for your subject, such as `.[agent]`."""
    drift_issue: bool = False
    """After an audit, open, update or close the drift issue."""
    drift_interval_days: Annotated[float, Mark.DRIFT] = Field(default=7, gt=0, le=366)
    """Days between scheduled audits, to tell when one was missed."""
    shards: int = Field(default=1, ge=0, le=256)
    """For claim and merge: how many shards the run has."""
    compare: Annotated[tuple[str, ...], Mark.NO_WORKFLOW] = ()
    """For compare: suites of this workflow run, or report files ending in .json."""
    measurements: str = "measurements.json"
    """For record: the file to propose a change to."""


SECRET_INPUTS = tuple(marked(ActionInputs, Mark.SECRET))
INPUTS = ActionInputs.model_fields | marked(Settings, Mark.NO_INPUT, present=False)
_CHOICES = {name for name, field in INPUTS.items() if get_origin(field.annotation) is Literal}


def given(environment: Mapping[str, str], name: str) -> str | None:
    """An input's value, or None. Its hyphens may have become underscores in a shell on the way."""
    for spelling in (name.replace("_", "-"), name):
        if value := environment.get(f"INPUT_{spelling.upper()}", "").strip():
            return value.lower() if name in _CHOICES else value
    return None


def only_inputs(environment: Mapping[str, str], names: Collection[str]) -> dict[str, str]:
    """The environment without any other input."""
    return {
        variable: value
        for variable, value in environment.items()
        if not variable.startswith("INPUT_") or input_name(variable) in names
    }


def input_name(variable: str) -> str:
    return variable.removeprefix("INPUT_").lower().replace("-", "_")


def _read(environment: Mapping[str, str], fields: Mapping[str, FieldInfo]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, field in fields.items():
        text = given(environment, name)
        values[name] = re.split(r"\s*\n\s*", text) if text and is_list(field) else text
    return values


def read_own_inputs(environment: Mapping[str, str]) -> ActionInputs:
    values = _read(environment, ActionInputs.model_fields)
    try:
        return ActionInputs.model_validate({n: value for n, value in values.items() if value})
    except ValidationError as error:
        problems = [problem.replace("_", "-") for problem in describe_problems(error)]
        raise refusal_listing("An input is not valid.", problems) from None


def read_flags(environment: Mapping[str, str]) -> dict[str, Any]:
    flags = _read(environment, marked(Settings, Mark.NO_INPUT, present=False))
    return with_opt_in(flags, environment)
