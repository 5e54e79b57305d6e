"""How commits relate and differ, for a checkout that lacks them. Needs `contents: read`."""

from collections.abc import Iterator

from system1_action.github.client import Repository, Resource
from system1_action.github.contents import FOLDER, Entry, folder_entries
from system1_action.github.errors import GitHubError, NotFound

MAX_DIFFERING_ENTRIES = 400
"""Each may cost two calls, of the 1,000 an hour that a workflow's token has."""
_READ = "contents: read"


class _Parent(Resource, frozen=True):
    sha: str


def parents_of(repo: Repository, commit: str) -> list[str]:
    answer = repo.get(f"/git/commits/{commit}", needs=_READ)
    return [parent.sha for parent in answer.parse(list[_Parent], "parents")]


def merge_base(repo: Repository, one: str, other: str) -> str | None:
    """The newest common ancestor of two commits, or None if they have none."""
    try:
        answer = repo.get(f"/compare/{one}...{other}", needs=_READ, query={"per_page": 1})
    except NotFound:
        return None
    return answer.parse(str, "merge_base_commit", "sha")


def differing_files(
    repo: Repository, old: str, new: str
) -> dict[str, tuple[Entry | None, Entry | None]]:
    """Each path that differs between two commits. Only folders that differ are listed.

    An archive of a commit would not do: it leaves out what is marked `export-ignore`.
    """
    found = {}
    for count, (path, before, after) in enumerate(_differences(repo, old, new, ""), 1):
        if count > MAX_DIFFERING_ENTRIES:
            raise GitHubError(
                f"More than {MAX_DIFFERING_ENTRIES} files and folders differ, which is too many "
                "to ask GitHub for. Check out with `fetch-depth: 2`, and update the branch."
            )
        if before or after:
            found[path] = before, after
    return found


def _differences(
    repo: Repository, old: str | None, new: str | None, prefix: str
) -> Iterator[tuple[str, Entry | None, Entry | None]]:
    """Each differing path with its file on each side.

    A folder comes as None, before its content.
    """
    before, after = (folder_entries(repo, tree) if tree else {} for tree in (old, new))
    for name in sorted(before.keys() | after.keys()):
        pair = before.get(name), after.get(name)
        if pair[0] != pair[1]:
            was, now = (each if each and each.mode != FOLDER else None for each in pair)
            yield prefix + name, was, now
            inner = (each.sha if each and each.mode == FOLDER else None for each in pair)
            yield from _differences(repo, next(inner), next(inner), f"{prefix}{name}/")
