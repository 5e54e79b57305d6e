from datetime import datetime

import pytest

from system1_action.github.proposals import propose_file
from system1_action.github.pulls import can_write, get_pull, head_at, pulls_for_branch


def test_both_pulls_of_a_branch_are_found_and_a_forks_is_not(remote, repo):
    remote.push("release", {"a": "1"})
    remote.add_pull("topic")
    remote.add_pull("topic", base="release")
    remote.add_pull("topic", fork=remote.fork("guest"))
    assert {pull.number for pull in pulls_for_branch(repo, "topic")} == {1, 2}
    remote.threads[3].head_repo = None
    assert get_pull(repo, 3).is_fork and not get_pull(repo, 1).is_fork


def test_only_writers_can_write(remote, repo):
    remote.roles |= {"a": "maintain", "b": "triage"}
    assert [can_write(repo, login) for login in "abc"] == [True, False, False]


@pytest.mark.parametrize("private", [False, True])
@pytest.mark.parametrize("same_second", [False, True])
def test_a_backdated_push_is_never_the_head(github, remote, connect, private, same_second):
    remote.private, repo = private, connect(repositories=[remote.name])
    fork = remote.fork("guest")
    seen, written = remote.add_pull("topic", fork=fork).head_sha, github.now()
    moment = datetime.fromisoformat(written)
    assert head_at(repo, get_pull(repo, 1), moment) == seen
    at = written if same_second else None
    fork.push("topic", {"a": "1"}, at=at, commit_date="2001-01-01T00:00:00Z")
    assert head_at(repo, get_pull(repo, 1), moment) == (None if private or same_second else seen)


def test_a_proposal_is_added_to_and_starts_again_once_closed(github, remote, repo):
    def propose(word):
        def update(old):
            return b" ".join(sorted({*(old or b"").split(), word}))

        return propose_file(repo, "m", update, branch="s/m", base="main", title="T", text="")

    github.fail("done-then-error", "POST", "/pulls$")
    assert propose(b"a").number == propose(b"b").number == 1
    assert remote.files("s/m")["m"] == b"a b"
    remote.pulls[0].state = "closed"
    remote.push("main", {"m": "c"})
    assert propose(b"c") is None
    assert propose(b"d").number == 2 and remote.files("s/m")["m"] == b"c d"
