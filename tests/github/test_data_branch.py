from concurrent.futures import ThreadPoolExecutor

import pytest

from support.fake_github import Symlink
from system1_action.core.errors import Refusal
from system1_action.github.contents import read_file
from system1_action.github.data_branch import DataBranch
from system1_action.github.errors import Conflict, GitHubError, NotFound


def test_a_large_file_is_swapped_only_from_its_version(remote, repo):
    data, large = DataBranch(repo, "data"), bytes(range(256)) * 5000
    assert data.write("a/b", large, replaces=None)
    content, version = data.read("a/b")
    assert content == large
    assert not data.write("a/b", large, replaces=None)
    assert data.write("a/b", b"2", replaces=version)
    assert not data.write("a/b", b"3", replaces=version)
    assert remote.files("data") == {"a/b": b"2"}


@pytest.mark.parametrize("nth", range(1, 7))
@pytest.mark.parametrize("kind", ["drop", "done-then-error"])
def test_the_first_write_survives_a_fault_at_each_call(github, remote, repo, kind, nth):
    fault = github.fail(kind, nth=nth)
    assert DataBranch(repo, "data").write("f", b"1", replaces=None)
    assert fault.fired and remote.files("data") == {"f": b"1"}


def test_racing_writers_lose_no_update(remote, connect):
    def add_one(_):
        data = DataBranch(connect(), "data")
        while True:
            count, version = data.read("n") or (b"0", None)
            if data.write("n", b"%d" % (int(count) + 1), replaces=version):
                return

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add_one, range(8)))
    assert remote.files("data") == {"n": b"8"}


def test_an_unusable_place_is_an_error_and_not_a_lost_race(remote, repo, connect):
    with pytest.raises(Refusal, match="default branch"):
        DataBranch(repo, "main").write("f", b"", replaces=None)
    with pytest.raises(NotFound):
        DataBranch(connect("octo/hidden"), "data").read("f")
    remote.protected.add("data")
    with pytest.raises(Conflict):
        DataBranch(repo, "data").write("f", b"", replaces=None)


def test_a_renamed_repository_is_followed(github, remote, repo):
    github.rename(remote, "octo/renamed")
    data = DataBranch(repo, "data")
    assert data.write("f", b"1", replaces=None) and data.write(
        "f", b"2", replaces=data.read("f")[1]
    )
    assert remote.files("data") == {"f": b"2"}


@pytest.mark.parametrize("status", [200, 300, 302, 303, 304, 307, 308])
def test_an_answer_that_stored_nothing_is_no_success(github, repo, status):
    github.fail("error", "PUT", status=status)
    with pytest.raises(GitHubError):
        DataBranch(repo, "data").write("f", b"1", replaces=None)


def test_a_write_is_not_followed_to_another_host(github, repo):
    github.fail("redirect", "PUT")
    with pytest.raises(GitHubError, match="new name"):
        DataBranch(repo, "data").write("f", b"1", replaces=None)
    assert github.calls == github.api_calls


@pytest.mark.parametrize("reads_first", [True, False])
def test_an_empty_repository_gets_a_default_branch_first(remote, repo, reads_first):
    remote.branches.clear()
    data = DataBranch(repo, "data")
    assert not (reads_first and data.read("f"))
    assert data.write("f", b"1", replaces=None)
    assert remote.files("data") == {"f": b"1"} and [*remote.files()] == ["README.md"]


@pytest.mark.parametrize("exists", [True, False])
def test_a_rule_on_the_branch_is_named_at_once(remote, repo, pauses, exists):
    data = DataBranch(repo, "data")
    assert not exists or data.write("other", b"", replaces=None)
    remote.protected.add("data")
    with pytest.raises(Conflict, match=r"through a pull request\)\. Leave the branch out"):
        data.write("f", b"1", replaces=None)
    remote.protected.clear()
    assert data.write("f", b"1", replaces=None) and not pauses


@pytest.mark.parametrize("path", ["link", "linked/f", "d", "../f", "/d/f", "big"])
def test_only_small_plain_files_are_read_from_a_commit(remote, repo, path):
    files = {"d/f": "1", "big": "123", "link": Symlink("d/f"), "linked": Symlink("d")}
    commit = remote.push("main", files)
    assert (read_file(repo, commit, "d/f"), read_file(repo, commit, "d/x")) == (b"1", None)
    with pytest.raises(Refusal):
        read_file(repo, commit, path, max_bytes=2)
