from dataclasses import replace
from datetime import UTC, datetime

import httpx
import pytest

from support.fake_github import BOT, FakeGitHub, zip_of
from support.openapi import violations
from system1_action.github import artifacts, posts, proposals, pulls
from system1_action.github.client import Repository
from system1_action.github.data_branch import DataBranch

MARKER = "<!-- suite -->"


def commented_run(github, remote, repo):
    remote.add_pull("topic")
    for _ in range(2):
        remote.add_comment(1, MARKER, author=BOT)
    httpx.post(github.upload_url(remote.name, 7, "a"), content=zip_of({"e": "1"}))
    pull, [artifact] = pulls.get_pull(repo, 1), artifacts.list_artifacts(repo, name="a")
    assert artifacts.download_members(repo, artifact, ["e"]) == {"e": b"1"}
    posts.upsert_comment(repo, 1, marker=MARKER, text="new")
    posts.set_status(repo, pull.head_sha, "success", context="c", description="d" * 200)
    return pull


def test_a_commented_run_takes_seven_calls_also_under_an_enterprise_address():
    with FakeGitHub(enterprise=True) as github:
        remote = github.add_repository()
        repo = Repository(remote.name, token=github.token(), api_url=github.url)
        commented_run(github, remote, repo)
    assert (len(github.api_calls), len(remote.pulls[0].comments), len(remote.statuses)) == (7, 1, 1)


@pytest.mark.slow
def test_all_traffic_matches_githubs_description(github, remote, repo):
    pull = commented_run(github, remote, repo)
    assert pulls.head_at(repo, pull, datetime.now(UTC)) == pull.head_sha
    assert pulls.can_write(repo, "octo") and artifacts.list_artifacts(repo, run_id=7)
    posts.upsert_comment(repo, 1, marker="<!-- other -->", text="new")
    posts.react(repo, remote.pulls[0].comments[0].id, "eyes")
    remote.push("main", {"m": "0"})
    for state in ("open", "closed", "open"):
        posts.upsert_issue(repo, marker=MARKER, title="T", text=state)
        proposals.propose_file(
            repo, "m", lambda _: b"1", branch="m", base="main", title="T", text=""
        )
        remote.pulls[-1].state = state
    posts.close_issue(repo, marker=MARKER, text="over")
    data = DataBranch(repo, "data")
    assert data.write("a/b", b"x" * 1_100_000, replaces=None) and data.read("a/b")

    assert violations(github.calls) == []
    call = github.api_calls[0]
    for change in ({"path": "/nowhere"}, {"query": {"x": "1"}}, {"response": {}}, {"data": b"1"}):
        assert violations([replace(call, **change)])
