"""How we recognise a comment or an issue as ours: its author, and a marker that opens it."""

import re

from pydantic import AliasPath, Field

from system1_action.github.client import Repository, Resource
from system1_action.github.errors import GitHubError

WORKFLOW_BOT = "github-actions[bot]"
MAX_BODY_CHARACTERS = 65_536
MAX_TEXT_CHARACTERS = MAX_BODY_CHARACTERS - 300
"""Text of this length always fits, together with the hidden lines that open it."""


class Post(Resource, frozen=True):
    """What a comment and an issue have in common."""

    url: str = Field(validation_alias="html_url")
    body: str | None = None
    author: str | None = Field(default=None, validation_alias=AliasPath("user", "login"))

    def is_ours(self, repo: Repository, marker: str) -> bool:
        # Anyone can paste a marker, and our other posts can quote one.
        is_marked = (self.body or "").startswith(marker)
        # Only this repository's workflows post as its bot, which saves asking who we are.
        return is_marked and (self.author == WORKFLOW_BOT or self.author == repo.login)


def marked_body(marker: str, text: str, *, note: str = "") -> str:
    """`text` below `marker` and a hidden `note`. The text may already open with the marker."""
    if not re.fullmatch(r"<!--[^<>\r\n]{1,240}-->", marker):
        raise ValueError("A marker is one HTML comment, on one line of up to 240 characters.")
    body = f"{marker}{note}\n" + text.removeprefix(marker).lstrip("\n")
    # Checked here because GitHub can answer 200 to an oversized edit and keep the old text.
    if len(body) > MAX_BODY_CHARACTERS:
        raise GitHubError(
            f"The text has {len(body):,} characters; GitHub takes {MAX_BODY_CHARACTERS:,}."
        )
    return body
