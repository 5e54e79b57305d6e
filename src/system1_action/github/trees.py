"""A commit's files as a folder, without git. Needs `contents: read`."""

import io
import os
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from system1_action.github.artifacts import MAX_ARCHIVE_BYTES, download
from system1_action.github.client import Repository, Resource
from system1_action.github.errors import BadArtifact, GitHubError

MAX_TREE_BYTES = 1_000_000_000
MAX_TREE_ENTRIES = 200_000
_READ = "contents: read"


class _Parent(Resource, frozen=True):
    sha: str


def parents_of(repo: Repository, commit: str) -> list[str]:
    answer = repo.get(f"/git/commits/{commit}", needs=_READ)
    return [parent.sha for parent in answer.parse(list[_Parent], "parents")]


def download_tree(repo: Repository, commit: str, folder: Path) -> None:
    """Takes one API call. GitHub leaves out submodules and what is marked `export-ignore`."""
    try:
        archive = download(repo, f"/tarball/{commit}", needs=_READ)
    except BadArtifact:
        raise GitHubError(
            f"The commit's archive is gone, or larger than {MAX_ARCHIVE_BYTES:,} bytes. "
            "Mark large files `export-ignore` in .gitattributes."
        ) from None
    unpack(archive, folder)


def unpack(archive: bytes, folder: Path) -> None:
    """Into a new folder. Only plain files are made, and links that stay inside it."""
    links: dict[Path, str] = {}
    size = 0
    try:
        folder.mkdir()
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as members:
            for count, member in enumerate(members, start=1):
                size += member.size
                if size > MAX_TREE_BYTES or count > MAX_TREE_ENTRIES:
                    raise GitHubError(
                        f"The commit holds more than {MAX_TREE_BYTES:,} bytes or "
                        f"{MAX_TREE_ENTRIES:,} files. Mark some `export-ignore` in .gitattributes."
                    )
                name = PurePosixPath(member.name)
                if name.is_absolute() or ".." in name.parts:
                    continue
                path = folder.joinpath(*name.parts[1:])  # The first part names the commit.
                if member.issym():
                    links[path] = member.linkname
                elif member.isfile() and (content := members.extractfile(member)):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("xb") as file:
                        shutil.copyfileobj(content, file)
                    path.chmod(0o755 if member.mode & 0o100 else 0o644)
        _link(links, folder)
    except (tarfile.TarError, zlib.error, EOFError, ValueError):
        raise GitHubError("The commit's archive is damaged. Try again later.") from None
    except OSError as error:
        raise GitHubError(f"The commit's archive cannot be unpacked ({error.strerror}).") from None


def _link(links: dict[Path, str], folder: Path) -> None:
    """Links come last, so that nothing is written through one."""
    made = [path for path in links if links.keys().isdisjoint(path.parents)]
    for path in made:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(links[path])
    root = folder.resolve()
    for path in [path for path in made if not Path(os.path.realpath(path)).is_relative_to(root)]:
        path.unlink()
