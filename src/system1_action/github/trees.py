"""A commit's files as a folder, without git. Needs `contents: read`."""

import io
import tarfile
import zlib
from pathlib import Path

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
    """Fetch a commit in one API call, without submodules and what is marked `export-ignore`."""
    try:
        archive = download(repo, f"/tarball/{commit}", needs=_READ)
    except BadArtifact:
        raise GitHubError(
            f"The commit's archive is gone, or larger than {MAX_ARCHIVE_BYTES:,} bytes. "
            "Mark large files `export-ignore` in .gitattributes."
        ) from None
    unpack(archive, folder)


def unpack(archive: bytes, folder: Path) -> None:
    """Unpack into a new folder. Only plain files are made, and links that stay inside it."""
    entries = size = 0

    def admitted(member: tarfile.TarInfo, target: str) -> tarfile.TarInfo | None:
        nonlocal entries, size
        entries, size = entries + 1, size + member.size
        if size > MAX_TREE_BYTES or entries > MAX_TREE_ENTRIES:
            raise GitHubError(
                f"The commit holds more than {MAX_TREE_BYTES:,} bytes or "
                f"{MAX_TREE_ENTRIES:,} files. Mark some `export-ignore` in .gitattributes."
            )
        if member.name.startswith("/") or not (member.isfile() or member.issym()):
            return None
        inside = member.replace(name=member.name.partition("/")[2])  # The first names the commit.
        try:
            return tarfile.data_filter(inside, target)
        except tarfile.FilterError:
            return None

    try:
        folder.mkdir()
        with tarfile.open(fileobj=io.BytesIO(archive), mode="r|gz") as members:
            members.extractall(folder, filter=admitted)
    except (tarfile.TarError, zlib.error, EOFError, ValueError):
        raise GitHubError("The commit's archive is damaged. Try again later.") from None
    except OSError as error:
        raise GitHubError(f"The commit's archive cannot be unpacked ({error.strerror}).") from None
