import logging

import pytest

from system1_action.github.artifacts import download_members, list_artifacts
from system1_action.github.errors import BadArtifact, NotFound


def test_all_pages_come_newest_first_with_forks_and_expired_marked(remote, repo):
    run = remote.add_run(fork=remote.fork("guest"))
    ids = [remote.add_artifact("a", {}).id for _ in range(120)]
    ids += [remote.add_artifact("a", {}, run=run).id, remote.add_artifact("a", {}, expired=True).id]
    remote.add_artifact("other", {})
    listed = list_artifacts(repo, name="a")
    assert [artifact.id for artifact in listed] == ids[::-1]
    assert [artifact.from_fork for artifact in listed[:3]] == [False, True, False]
    with pytest.raises(NotFound):
        download_members(repo, listed[0], ["x"])


def test_a_download_is_retried_and_leaks_neither_token_nor_address(github, remote, repo, caplog):
    caplog.set_level(logging.DEBUG, "github")
    caplog.set_level(logging.DEBUG)
    remote.add_artifact("a", {"x": "1", "y": "2"})
    github.fail("done-then-drop", path="^/blobs/")
    assert download_members(repo, list_artifacts(repo)[0], ["x", "z"]) == {"x": b"1"}
    sent = [call.headers for call in github.calls if call.host == "storage"]
    assert ["authorization" in headers for headers in sent] == [False, False]
    assert caplog.text and "SIGNED" not in caplog.text


@pytest.mark.parametrize(
    ("content", "changes", "cause"),
    [
        (b"text", {}, "zip"),
        ({"x": "1"}, {"digest": "sha256:00"}, "digest"),
        ({"x": "0" * 2_000_000}, {}, "times its size"),
        ({str(i): "" for i in range(1001)}, {}, "1,000 files"),
    ],
)
def test_a_bad_artifact_is_refused(remote, repo, content, changes, cause):
    vars(remote.add_artifact("a", content)).update(changes)
    with pytest.raises(BadArtifact, match=cause):
        download_members(repo, list_artifacts(repo)[0], ["x"])
