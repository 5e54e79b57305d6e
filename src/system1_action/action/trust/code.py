"""Where a hook or a subject may be installed and run."""

from system1_action.action.step import Step
from system1_action.action.trust.target import Target
from system1_action.core.errors import Refusal
from system1_action.providers.registry import KEY_VARIABLES, PROVIDERS
from system1_action.settings.declared import Settings
from system1_action.subjects.registry import runs_user_code


def needs_no_requests(settings: Settings) -> bool:
    return runs_user_code(dict(settings)) and not PROVIDERS[settings.provider].has_model


def why_no_code_runs(step: Step, target: Target) -> str | None:
    if target.source.fork and step.event.name != "pull_request":
        return "Code from a fork is never run outside the fork's own `pull_request` run"
    if step.inputs.mode == "check" and not target.is_checked_out:
        return "A check runs code only on `pull_request`, `merge_group` or a branch"
    return None


def refuse_keys_beside_a_fork(step: Step, target: Target) -> None:
    """A private repository can be set to give its secrets to forks."""
    given = {"api-key": step.inputs.api_key, "ledger-token": step.inputs.ledger_token}
    given |= {name: step.environment.get(name, "").strip() for name in KEY_VARIABLES}
    if target.source.fork and (held := ", ".join(name for name in given if given[name])):
        raise Refusal(
            f"{held}: this step holds a secret, so it runs no hook or subject from a fork. "
            "Leave the secret out of the step."
        )
