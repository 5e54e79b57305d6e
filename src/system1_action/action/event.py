"""What started the workflow, as the runner describes it."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import AwareDatetime, Field, JsonValue, ValidationError

from system1_action.core.errors import Refusal, describe_problems
from system1_action.core.files import MEGABYTE, read_json
from system1_action.github.client import Resource, at
from system1_action.github.pulls import PullRequest

_MAX_EVENT_BYTES = 30 * MEGABYTE


class Comment(Resource, frozen=True):
    id: int
    body: str | None = None
    created_at: AwareDatetime
    author: str = at("user.login")
    author_kind: str = at("user.type", default="User")


class Thread(Resource, frozen=True):
    number: int
    pull_request: JsonValue = None


class TriggeringRun(Resource, frozen=True):
    event: str
    head_sha: str
    head_branch: str | None = None
    head_repo: str | None = at("head_repository.full_name", default=None)


class MergeGroup(Resource, frozen=True):
    base_ref: str
    base_sha: str
    head_ref: str


class Event(Resource, frozen=True):
    name: str = Field(default="", alias="GITHUB_EVENT_NAME")
    repo: str | None = Field(default=None, alias="GITHUB_REPOSITORY")
    ref: str | None = Field(default=None, alias="GITHUB_REF")
    sha: str | None = Field(default=None, alias="GITHUB_SHA")
    actor: str | None = Field(default=None, alias="GITHUB_ACTOR")
    run_id: int = Field(default=0, ge=0, alias="GITHUB_RUN_ID")
    attempt: int = Field(default=1, ge=1, alias="GITHUB_RUN_ATTEMPT")
    api_url: str = Field(default="https://api.github.com", alias="GITHUB_API_URL")
    server_url: str = Field(default="https://github.com", alias="GITHUB_SERVER_URL")

    action: JsonValue = None
    default_branch: str | None = at("repository.default_branch", default=None)
    pull_request: PullRequest | None = None
    issue: Thread | None = None
    comment: Comment | None = None
    workflow_run: TriggeringRun | None = None
    merge_group: MergeGroup | None = None

    @property
    def branch(self) -> str | None:
        is_branch = self.ref and self.ref.startswith("refs/heads/")
        return self.ref.removeprefix("refs/heads/") if self.ref and is_branch else None

    def filed_as(self, artifact: str) -> str:
        """The name under which this workflow run stores an artifact."""
        return commanded(artifact, self.issue.number) if self.comment and self.issue else artifact

    def files_url(self, commit: str | None) -> str | None:
        return f"{self.server_url}/{self.repo}/blob/{commit}" if self.repo and commit else None

    @property
    def run_link(self) -> str:
        """The last paragraph of a post, in Markdown. Empty if the run's address is unknown."""
        return f"\n\n<sub>[Workflow run]({self.run_url})</sub>" if self.run_url else ""

    @property
    def run_url(self) -> str | None:
        is_known = self.repo and self.run_id
        return f"{self.server_url}/{self.repo}/actions/runs/{self.run_id}" if is_known else None


def commanded(artifact: str, pull: int) -> str:
    """The artifact's name for a run that a comment started.

    GitHub files such a run under the default branch, where it must not pass for a baseline.
    """
    return f"{artifact}-pr-{pull}" if artifact.endswith("-development") else artifact


def read_event(environment: Mapping[str, str]) -> Event:
    path = environment.get("GITHUB_EVENT_PATH")
    payload = read_json(Path(path), limit=_MAX_EVENT_BYTES) if path else {}
    if not isinstance(payload, dict):
        raise Refusal("GITHUB_EVENT_PATH: does not hold an event. Run this in GitHub Actions.")
    parts = ["action", "repository", "pull_request", "issue", "comment"]
    parts += ["workflow_run", "merge_group"]
    variables = {name: value for name, value in environment.items() if name.startswith("GITHUB_")}
    try:
        return Event.model_validate(
            {part: payload.get(part) for part in parts} | {n: v for n, v in variables.items() if v}
        )
    except ValidationError as error:
        raise Refusal(
            f"The workflow's event is not as GitHub sends it ({describe_problems(error)[0]}). "
            "Run this in GitHub Actions."
        ) from None
