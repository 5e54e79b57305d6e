"""What we post: statuses, and one comment or open issue a marker, known by author and marker."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import JsonValue

from system1_action.github.client import Repository, Resource, Response, at
from system1_action.github.errors import GitHubError, Unconfirmed

Reaction = Literal["confused", "eyes"]

_PULLS, _ISSUES = "pull-requests: write", "issues: write"
WORKFLOW_BOT = "github-actions[bot]"
MAX_BODY_CHARACTERS = 65_536
MAX_TEXT_CHARACTERS = MAX_BODY_CHARACTERS - 300
"""Text of this length always fits, together with the hidden lines that open it."""


class _Post(Resource, frozen=True):
    """A comment or an issue."""

    id: int
    number: int | None = None
    pull_request: JsonValue = None
    url: str = at("html_url")
    body: str | None = None
    author: str | None = at("user.login", default=None)

    @property
    def order(self) -> int:
        stamp = re.match(r"<!--[^>]*--><!-- order (\d{1,30}) -->", self.body or "")
        return int(stamp[1]) if stamp else 0


def _ours(repo: Repository, pages: Iterable[Response], marker: str) -> list[_Post]:
    # Anyone can paste a marker, and our other posts can quote one.
    # Only this repository's workflows post as its bot, which saves asking who we are.
    return [
        post
        for page in pages
        for post in page.parse(list[_Post])
        if post.pull_request is None and (post.body or "").startswith(marker)
        if post.author == WORKFLOW_BOT or post.author == repo.login
    ]


def _marked_body(marker: str, text: str, *, note: str = "") -> str:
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


class PostedComment(NamedTuple):
    """Where the comment is. If `superseded`, it was left alone."""

    url: str
    superseded: bool = False


def upsert_comment(
    repo: Repository,
    number: int,
    *,
    marker: str,
    text: str,
    order: int = 0,
    unless_it_ends_with: str | None = None,
    whenever_it_ends_with: str | None = None,
    needs: str = _PULLS,
) -> PostedComment:
    """Make our comment that opens with `marker` on pull request `number` say `text`.

    `marker` is an HTML comment such as `<!-- system1 default development -->`, and `text` has at
    most `MAX_TEXT_CHARACTERS`. A comment written with a higher `order` is kept: pass the
    workflow run's id, and a slow old run cannot replace a newer one's result. GitHub has no
    conditional edit, so two runs that post in the same instant can still cross.

    Takes two calls, and one more for each further 100 comments or for a token of another app.
    """
    body = _marked_body(marker, text, note=f"<!-- order {order} -->")
    thread = f"/issues/{number}/comments"

    def look_then_write() -> PostedComment:
        ours = _ours(repo, repo.pages(thread, needs=needs), marker)
        if not ours:
            created = repo.write("POST", thread, {"body": body}, needs=needs)
            return PostedComment(created.parse(_Post).url)
        kept, *duplicates = sorted(ours, key=lambda comment: (-comment.order, comment.id))
        is_protected = bool(unless_it_ends_with and (kept.body or "").endswith(unless_it_ends_with))
        gives_way = whenever_it_ends_with and (kept.body or "").endswith(whenever_it_ends_with)
        stands = is_protected or (kept.order > order and not gives_way)
        if not stands and kept.body != body:
            repo.write("PATCH", f"/issues/comments/{kept.id}", {"body": body}, needs=needs)
        for duplicate in duplicates:  # left by two runs that both found none
            with suppress(GitHubError):
                repo.write("DELETE", f"/issues/comments/{duplicate.id}", needs=needs)
        return PostedComment(kept.url, superseded=stands)

    return repo.retry(look_then_write, on=Unconfirmed)


def react(repo: Repository, comment_id: int, reaction: Reaction) -> None:
    """React to a comment on a pull request. Reacting twice leaves one reaction."""
    path = f"/issues/comments/{comment_id}/reactions"
    repo.write("POST", path, {"content": reaction}, needs=_PULLS, repeatable=True)


def upsert_issue(repo: Repository, *, marker: str, title: str, text: str) -> str:
    """Update our open issue that opens with `marker`, or open one, and return its address.

    A closed issue stays closed, so that a new alarm notifies people. Raises `NotFound` where
    issues are switched off. `marker` and `text` are as for `upsert_comment`.
    """
    fields = {"title": title, "body": _marked_body(marker, text)}

    def look_then_write() -> str:
        if ours := _open_issues(repo, marker):
            answer = repo.write("PATCH", f"/issues/{ours[0].number}", fields, needs=_ISSUES)
        else:
            answer = repo.write("POST", "/issues", fields, needs=_ISSUES)
        return answer.parse(_Post).url

    return repo.retry(look_then_write, on=Unconfirmed)


class OpenIssue(NamedTuple):
    number: int
    body: str


def find_issue(repo: Repository, *, marker: str) -> OpenIssue | None:
    """Our open issue that opens with `marker`."""
    ours = _open_issues(repo, marker)
    return OpenIssue(ours[0].number or 0, ours[0].body or "") if ours else None


def comment_on_issue(repo: Repository, number: int, *, marker: str, text: str) -> None:
    """Add a comment, which notifies people as an edit does not. One `marker` gives one comment."""
    upsert_comment(repo, number, marker=marker, text=text, needs=_ISSUES)


def close_issue(repo: Repository, *, marker: str, text: str | None = None) -> str | None:
    """Close our open issue, with `text` as its last body. Returns its address, or None if none."""
    fields = {"state": "closed", "state_reason": "completed"}
    if text is not None:
        fields["body"] = _marked_body(marker, text)
    ours = _open_issues(repo, marker)
    for issue in ours:
        repo.write("PATCH", f"/issues/{issue.number}", fields, needs=_ISSUES, repeatable=True)
    return ours[0].url if ours else None


def _open_issues(repo: Repository, marker: str) -> list[_Post]:
    query = {"state": "open", "direction": "asc"}
    return _ours(repo, repo.pages("/issues", needs=_ISSUES, query=query), marker)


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
