import math

import pytest

from support.fake_github import BOT
from system1_action.github.errors import Forbidden, GitHubError, NotFound, Unavailable
from system1_action.github.posts import (
    MAX_TEXT_CHARACTERS,
    close_issue,
    upsert_comment,
    upsert_issue,
)

MARKER = "<!-- suite -->"


@pytest.fixture
def pull(remote):
    return remote.add_pull("topic")


def post(repo, text="new", order=0):
    return upsert_comment(repo, 1, marker=MARKER, text=text, order=order)


def test_ours_is_edited_on_the_second_page_and_lookalikes_are_not(github, remote, repo, pull):
    remote.add_comment(1, f"{MARKER} pasted")
    remote.add_comment(1, f"quoting {MARKER}", author=BOT)
    for _ in range(128):
        remote.add_comment(1, "chat")
    pull.comments[119].author, pull.comments[119].body = BOT, MARKER
    post(repo)
    assert [i for i, c in enumerate(pull.comments) if c.body.endswith("new")] == [119]
    assert (len(pull.comments), len(github.api_calls)) == (130, 4)


@pytest.mark.parametrize("nth", [1, 2])
@pytest.mark.parametrize("kind", ["done-then-error", "done-then-drop", "drop", "rate-limit"])
def test_a_fault_at_either_call_leaves_one_comment(github, repo, pull, kind, nth):
    fault = github.fail(kind, nth=nth)
    post(repo)
    assert fault.fired and len(pull.comments) == 1


def test_a_slow_old_run_keeps_the_newer_comment(repo, pull):
    post(repo, "newer", order=10)
    assert post(repo, "older", order=9).superseded
    assert pull.comments[0].body.endswith("newer")


def test_the_longest_text_fits_and_a_longer_is_not_sent(github, repo, pull):
    post(repo, "é" * MAX_TEXT_CHARACTERS)
    with pytest.raises(GitHubError, match="characters"):
        post(repo, "x" * 65_536)
    assert len(github.api_calls) == 2


def test_a_403_names_the_permission_or_the_lock(connect, pull):
    with pytest.raises(Forbidden, match="pull-requests: write"):
        post(connect(pull_requests="read"))
    pull.locked = True
    with pytest.raises(Forbidden, match="Unlock"):
        post(connect())


@pytest.mark.parametrize(
    ("kind", "wait", "calls"), [("error", 0, 5), ("retry-after", 86_400, 1), ("retry-after", 70, 3)]
)
def test_retries_are_bounded(github, repo, pauses, kind, wait, calls):
    github.fail(kind, wait=wait, times=math.inf)
    with pytest.raises(Unavailable):
        post(repo)
    assert len(github.api_calls) == calls and sum(pauses) <= 180


def test_a_servers_odd_message_is_not_repeated(github, repo):
    github.fail("error", status=400, message="ghs_CANARY ##[error]")
    with pytest.raises(GitHubError) as caught:
        post(repo)
    assert "CANARY" not in str(caught.value)


def test_one_issue_is_opened_updated_and_closed(github, remote, repo):
    remote.add_pull("topic", body=MARKER, author=BOT)
    github.fail("done-then-error", "POST", "/issues$")
    for text in ("first", "second"):
        url = upsert_issue(repo, marker=MARKER, title="Drift", text=text)
    assert close_issue(repo, marker=MARKER) == url
    assert [(i.state, i.body) for i in remote.issues] == [("closed", f"{MARKER}\nsecond")]
    remote.has_issues = False
    with pytest.raises(NotFound, match="disabled"):
        upsert_issue(repo, marker=MARKER, title="Drift", text="third")
