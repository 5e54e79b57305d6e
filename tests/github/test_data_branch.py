from concurrent.futures import ThreadPoolExecutor

import pytest

from support.fake_github import Symlink
from system1_action.core.errors import Refusal
from system1_action.github.contents import DataBranch, read_file
from system1_action.github.errors import Conflict, NotFound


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


@pytest.mark.parametrize("path", ["link", "linked/f", "d", "../f", "/d/f", "big"])
def test_only_small_plain_files_are_read_from_a_commit(remote, repo, path):
    files = {"d/f": "1", "big": "123", "link": Symlink("d/f"), "linked": Symlink("d")}
    commit = remote.push("main", files)
    assert (read_file(repo, commit, "d/f"), read_file(repo, commit, "d/x")) == (b"1", None)
    with pytest.raises(Refusal):
        read_file(repo, commit, path, max_bytes=2)
