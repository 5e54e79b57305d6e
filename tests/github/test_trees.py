import io
import os
import tarfile

import pytest

from system1_action.github import trees
from system1_action.github.errors import GitHubError


def tar(*members):
    """Each is (name, bytes), or (name, kind, the link's target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content, *target in members:
            member = tarfile.TarInfo(name)
            member.mode = 0o4775
            if target:
                member.type, member.linkname = content, target[0]
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_only_files_and_links_inside_the_folder_are_made(tmp_path):
    archive = tar(
        ("top/bin/guard", b"x"),
        ("top/alias", tarfile.SYMTYPE, "bin/guard"),
        ("top/out", tarfile.SYMTYPE, ".."),
        ("top/hard", tarfile.LNKTYPE, "top/bin/guard"),
        ("top/pipe", tarfile.FIFOTYPE, ""),
        ("top/../above", b"x"),
        (f"{tmp_path}/absolute", b"x"),
    )
    trees.unpack(archive, tmp_path / "tree")
    made = sorted(os.path.relpath(path, tmp_path) for path in tmp_path.rglob("*"))
    assert made == ["tree", "tree/alias", "tree/bin", "tree/bin/guard"]
    assert (tmp_path / "tree/alias").stat().st_mode & 0o7777 == 0o755


def test_nothing_is_written_through_a_link(tmp_path):
    trees.unpack(tar(("t/out", tarfile.SYMTYPE, ".."), ("t/out/x", b"x")), tmp_path / "tree")
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("limit", ["MAX_TREE_BYTES", "MAX_TREE_ENTRIES"])
def test_a_tree_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(trees, limit, 1)
    with pytest.raises(GitHubError, match="export-ignore"):
        trees.unpack(tar(("top/a", b"x"), ("top/b", b"x")), tmp_path / "tree")


@pytest.mark.parametrize(
    "archive", [b"", b"<html>", tar(("top/a", os.urandom(50_000)))[:20_000]], ids=len
)
def test_a_damaged_archive_is_refused(tmp_path, archive):
    with pytest.raises(GitHubError, match="damaged"):
        trees.unpack(archive, tmp_path / "tree")
