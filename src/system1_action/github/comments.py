"""One comment for each marker on a pull request, and reactions to other people's."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from system1_action.github.client import Repository
from system1_action.github.errors import GitHubError, Unconfirmed
from system1_action.github.marked import Post, marked_body

Reaction = Literal["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"]

_WRITE = "pull-requests: write"


@dataclass(frozen=True)
class PostedComment:
    """Where the comment is. If `superseded`, it was left alone."""

    url: str
    superseded: bool = False


class _Comment(Post, frozen=True):
    id: int

    @property
    def order(self) -> int:
        stamp = re.match(r"<!--[^>]*--><!-- order (\d{1,30}) -->", self.body or "")
        return int(stamp[1]) if stamp else 0


def upsert_comment(
    repo: Repository,
    number: int,
    *,
    marker: str,
    text: str,
    order: int = 0,
    unless_it_ends_with: str | None = None,
) -> PostedComment:
    """Make our comment that opens with `marker` on pull request `number` say `text`.

    `marker` is an HTML comment such as `<!-- system1 default development -->`, and `text` has at
    most `marked.MAX_TEXT_CHARACTERS`. A comment written with a higher `order` is kept: pass the
    workflow run's id, and a slow old run cannot replace a newer one's result. GitHub has no
    conditional edit, so two runs that post in the same instant can still cross.

    Takes two calls, and one more for each further 100 comments or for a token of another app.
    """
    body = marked_body(marker, text, note=f"<!-- order {order} -->")
    thread = f"/issues/{number}/comments"

    def look_then_write() -> PostedComment:
        ours = [
            comment
            for page in repo.pages(thread, needs=_WRITE)
            for comment in page.parse(list[_Comment])
            if comment.is_ours(repo, marker)
        ]
        if not ours:
            created = repo.write("POST", thread, {"body": body}, needs=_WRITE)
            return PostedComment(created.parse(_Comment).url)
        kept, *duplicates = sorted(ours, key=lambda comment: (-comment.order, comment.id))
        is_protected = bool(unless_it_ends_with and (kept.body or "").endswith(unless_it_ends_with))
        stands = kept.order > order or is_protected
        if not stands and kept.body != body:
            repo.write("PATCH", f"/issues/comments/{kept.id}", {"body": body}, needs=_WRITE)
        for duplicate in duplicates:  # left by two runs that both found none
            with suppress(GitHubError):
                repo.write("DELETE", f"/issues/comments/{duplicate.id}", needs=_WRITE)
        return PostedComment(kept.url, superseded=stands)

    return repo.retry(look_then_write, on=Unconfirmed)


def react(repo: Repository, comment_id: int, reaction: Reaction) -> None:
    """React to a comment on a pull request. Reacting twice leaves one reaction."""
    path = f"/issues/comments/{comment_id}/reactions"
    repo.write("POST", path, {"content": reaction}, needs=_WRITE, repeatable=True)
