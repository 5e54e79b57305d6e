import pytest

from support.fake_github import FakeGitHub, Symlink
from system1_action.github import trees
from system1_action.github.client import Repository
from system1_action.github.contents import read_blob
from system1_action.github.errors import GitHubError


@pytest.fixture
def repos():
    files = {"a/b/rules.txt": "old", "a/same.txt": "x", "swap": "file", "big/x/y.txt": "y"}
    with FakeGitHub() as github:
        fake = github.add_repository("octo/app", files=files)
        yield fake, Repository(fake.name, token=github.token(), api_url=github.url)


def test_only_what_differs_is_listed(repos):
    fake, repo = repos
    old = fake.branches["main"]
    fake.push("main", {"swap": None})
    new = fake.push("main", {"a/b/rules.txt": "new", "swap/inner": "z", "link": Symlink("a")})

    found = trees.differing_files(repo, old, new)

    assert repo.calls == 7
    assert {
        path: [entry and read_blob(repo, entry.sha) for entry in pair]
        for path, pair in found.items()
    } == {
        "a/b/rules.txt": [b"old", b"new"],
        "link": [None, b"a"],
        "swap": [b"file", None],
        "swap/inner": [None, b"z"],
    }


def test_a_change_that_would_use_up_the_rate_limit_names_the_cure(repos):
    fake, repo = repos
    old = fake.branches["main"]
    new = fake.push("main", {f"{n}.txt": "x" for n in range(trees.MAX_DIFFERING_ENTRIES + 1)})
    with pytest.raises(GitHubError, match="fetch-depth: 2"):
        trees.differing_files(repo, old, new)
