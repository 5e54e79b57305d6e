"""Commit statuses."""

from typing import Literal

from system1_action.github.client import Repository

State = Literal["error", "failure", "pending", "success"]

_MAX_DESCRIPTION = 140


def set_status(
    repo: Repository,
    commit: str,
    state: State,
    *,
    context: str,
    description: str,
    target_url: str | None = None,
) -> None:
    """Set the status named `context` on a commit. A long description is cut to fit."""
    if len(description) > _MAX_DESCRIPTION:
        description = description[: _MAX_DESCRIPTION - 1] + "…"
    fields = {
        "state": state,
        "context": context,
        "description": description,
        "target_url": target_url,
    }
    # Only a context's latest status counts, so sending it twice changes nothing.
    repo.write("POST", f"/statuses/{commit}", fields, needs="statuses: write", repeatable=True)
