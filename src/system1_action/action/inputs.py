"""The action's inputs: its own, and one for each flag of `system1 run`."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, ValidationError

from system1_action.core.errors import describe_problems, refusal_listing
from system1_action.core.vocabulary import Model
from system1_action.ledger.branch import DEFAULT_BRANCH
from system1_action.settings.declared import FILE_ONLY, Settings

SETTING_INPUTS = tuple(n for n in Settings.model_fields if n not in (*FILE_ONLY, "output"))
SECRET_INPUTS = ("api_key", "github_token", "ledger_token")
_CHOICES = ("mode", "artifact_detail", "split", "provider")


class ActionInputs(Model):
    mode: Literal["run", "check", "command", "claim", "merge", "record"] = "run"
    api_key: str | None = Field(default=None, repr=False)
    github_token: str | None = Field(default=None, repr=False)
    pr_number: int = Field(default=0, ge=0)
    """0 is unset here and below: a reusable workflow passes it for a number left out."""
    freeze_run_id: int = Field(default=0, ge=0)
    reuse_answers: bool = True
    artifact_detail: Literal["cases", "aggregate"] = "cases"
    report_recipient: str | None = None
    template: str | None = None
    commit_status: bool = False
    ledger_repository: str | None = None
    ledger_branch: str = DEFAULT_BRANCH
    ledger_token: str | None = Field(default=None, repr=False)
    allow_any_branch: bool = False
    subject_install: str | None = None
    drift_issue: bool = False
    drift_interval_days: float = Field(default=7, gt=0, le=366)
    shards: int = Field(default=1, ge=0, le=256)
    measurements: str = "measurements.json"


def given(environment: Mapping[str, str], name: str) -> str | None:
    """The runner keeps an input's hyphens, but a shell on the way can pass only underscores."""
    for spelling in (name.replace("_", "-"), name):
        if value := environment.get(f"INPUT_{spelling.upper()}", "").strip():
            return value.lower() if name in _CHOICES else value
    return None


def read_own_inputs(environment: Mapping[str, str]) -> ActionInputs:
    values = {name: given(environment, name) for name in ActionInputs.model_fields}
    try:
        return ActionInputs.model_validate({n: value for n, value in values.items() if value})
    except ValidationError as error:
        problems = [problem.replace("_", "-") for problem in describe_problems(error)]
        raise refusal_listing("An input is not valid.", problems) from None


def read_flags(environment: Mapping[str, str]) -> dict[str, Any]:
    flags: dict[str, Any] = {name: given(environment, name) for name in SETTING_INPUTS}
    if flags["allow_paid"] is None and environment.get("FINIC_EVALUATION_TESTS") == "1":
        flags["allow_paid"] = True
    return flags
