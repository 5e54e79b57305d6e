"""One open issue for each marker: opened, kept up to date, and closed."""

from pydantic import JsonValue

from system1_action.github.client import Repository
from system1_action.github.errors import Unconfirmed
from system1_action.github.marked import Post, marked_body

_WRITE = "issues: write"


class _Issue(Post, frozen=True):
    number: int
    pull_request: JsonValue = None


def upsert_issue(repo: Repository, *, marker: str, title: str, text: str) -> str:
    """Update our open issue that opens with `marker`, or open one, and return its address.

    A closed issue stays closed, so that a new alarm notifies people. Raises `NotFound` where
    issues are switched off. `marker` and `text` are as for `comments.upsert_comment`.
    """
    fields = {"title": title, "body": marked_body(marker, text)}

    def look_then_write() -> str:
        if ours := _open_issues(repo, marker):
            answer = repo.write("PATCH", f"/issues/{ours[0].number}", fields, needs=_WRITE)
        else:
            answer = repo.write("POST", "/issues", fields, needs=_WRITE)
        return answer.parse(_Issue).url

    return repo.retry(look_then_write, on=Unconfirmed)


def close_issue(repo: Repository, *, marker: str, text: str | None = None) -> str | None:
    """Close our open issue, with `text` as its last body. Returns its address, or None if none."""
    fields = {"state": "closed", "state_reason": "completed"}
    if text is not None:
        fields["body"] = marked_body(marker, text)
    ours = _open_issues(repo, marker)
    for issue in ours:
        repo.write("PATCH", f"/issues/{issue.number}", fields, needs=_WRITE, repeatable=True)
    return ours[0].url if ours else None


def _open_issues(repo: Repository, marker: str) -> list[_Issue]:
    return [
        issue
        for page in repo.pages("/issues", needs=_WRITE, query={"state": "open", "direction": "asc"})
        for issue in page.parse(list[_Issue])
        if issue.pull_request is None and issue.is_ours(repo, marker)
    ]
