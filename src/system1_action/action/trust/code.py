"""Where a hook or a subject may be installed and run."""

from system1_action.action.step import Step
from system1_action.action.trust.target import Target
from system1_action.core.errors import Refusal
from system1_action.github.errors import Conflict, Forbidden, NotFound
from system1_action.providers.registry import KEY_VARIABLES


def why_no_code_runs(step: Step, target: Target) -> str | None:
    if target.source.fork and step.event.name != "pull_request":
        return "Code from a fork is never run outside the fork's own `pull_request` run"
    if step.inputs.mode == "check" and not target.is_checked_out:
        return "A check runs code only on `pull_request`, `merge_group` or a branch"
    return None


def refuse_keys_beside_a_fork(step: Step, target: Target) -> None:
    """Refuses to run a fork's guard in a step with secrets.

    A private repository can be set to give its secrets to forks.
    """
    given = {"api-key": step.inputs.api_key, "ledger-token": step.inputs.ledger_token}
    given |= {name: step.environment.get(name, "").strip() for name in KEY_VARIABLES}
    if target.source.fork and (held := ", ".join(name for name in given if given[name])):
        raise Refusal(
            f"{held}: this step holds a secret, so it runs no guard from a fork. "
            "Leave the secret out of the step."
        )


def refuse_writing_beside_a_fork(step: Step, target: Target) -> None:
    """Refuses to start an agent for a fork if the token can write.

    A private repository can be set to give forks such a token.
    """
    if target.source.fork and target.pull and _can_write(step, target.pull.number):
        raise Refusal(
            "github-token: this step's token can write, so it starts no coding agent for a fork. "
            "Give it a read-only token, or stop sending write tokens to forks' workflows."
        )


def _can_write(step: Step, pull: int) -> bool:
    """Whether the token can write, found by sending an empty body.

    GitHub has no query for it, but checks the right before it rejects the body.
    """
    if not step.reaches_github:
        return False
    for path, needs in (("/git/blobs", "contents"), (f"/issues/{pull}/comments", "pull-requests")):
        try:
            step.repo.write("POST", path, {}, needs=f"{needs}: write", repeatable=True)
        except (Forbidden, NotFound):
            continue
        except Conflict:
            pass
        return True
    return False
