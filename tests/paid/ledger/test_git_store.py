"""Reading the ledger's branch from a clone."""

import shutil
import subprocess

import pytest

from support.stored import SAMPLES
from system1_action.paid.ledger.book import Ledger
from system1_action.paid.ledger.git_store import GitStore
from system1_action.paid.ledger.stores import FolderStore, LedgerReadOnly, LedgerUnavailable


def git(folder, *arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def origin(tmp_path):
    folder = shutil.copytree(SAMPLES / "ledger-1", tmp_path / "origin")
    git(folder, "init", "--initial-branch", "system1-ledger")
    git(folder, "add", ".")
    git(folder, "commit", "--message", "Ledger")
    git(folder, "switch", "--orphan", "main")
    git(folder, "commit", "--allow-empty", "--message", "Code")
    git(folder, "config", "uploadpack.allowFilter", "true")
    return folder


def test_a_clone_gives_the_whole_ledger_from_any_of_its_folders(origin, tmp_path):
    git(tmp_path, "clone", origin, "clone")
    shutil.rmtree(origin)
    (tmp_path / "clone/below").mkdir()
    ledger = Ledger(GitStore.find(tmp_path / "clone/below"))
    stored = Ledger(FolderStore(SAMPLES / "ledger-1"))

    assert ledger.read() == stored.read()
    assert ledger.kept("f3e479e5328449c6") == stored.kept("f3e479e5328449c6")
    assert ledger.totals("missing") is None
    with pytest.raises(LedgerReadOnly):
        ledger.update(lambda index: index.runs.clear())


def test_only_a_branch_of_that_name_is_taken(origin, tmp_path):
    git(origin, "tag", "tagged", "system1-ledger")
    assert GitStore.find(origin)
    assert [GitStore.find(origin, name) for name in ("tagged", "main~0", "--all")] == [None] * 3
    assert GitStore.find(tmp_path / "missing") is None


def test_a_partial_clone_fetches_nothing_and_its_advice_works(origin, tmp_path):
    git(tmp_path, "clone", "--filter=blob:none", origin.as_uri(), "clone")
    with pytest.raises(LedgerUnavailable, match="git fetch") as refusal:
        Ledger(GitStore.find(tmp_path / "clone")).read()
    git(tmp_path / "clone", *str(refusal.value).split("`")[1].split()[1:])
    assert Ledger(GitStore.find(tmp_path / "clone")).read().runs
