"""Files on a branch of their own, written by compare-and-swap."""

from base64 import b64encode
from contextlib import suppress
from typing import Any

from system1_action.core.errors import Refusal
from system1_action.github.client import Repository
from system1_action.github.contents import create_branch, read_trusted_file
from system1_action.github.errors import Conflict, EmptyRepository, NotFound, Unconfirmed

_WRITE = "contents: write"


class DataBranch:
    """A branch that many runs may write at once. The first write creates it, with no history."""

    def __init__(self, repo: Repository, branch: str) -> None:
        # GitHub writes to the default branch when given none, and may resolve a qualified name.
        if not branch.strip() or branch == "HEAD" or branch.startswith(("refs/", "heads/")):
            raise Refusal(f"{branch!r} is not a plain branch name, such as `system1-data`.")
        self._repo = repo
        self._branch = branch
        self._is_empty = False

    def read(self, path: str) -> tuple[bytes, str] | None:
        """The file's content and version, or None if it or the branch does not exist yet.

        A repository that the token cannot see raises `NotFound`, rather than look empty.
        """
        try:
            file = read_trusted_file(self._repo, self._branch, path)
        except EmptyRepository:
            file, self._is_empty = None, True
        if file is None:
            self._require_own_branch()
        return file

    def write(self, path: str, content: bytes, *, replaces: str | None) -> bool:
        """Store `content` if the file is still at version `replaces` (None: does not exist).

        False means that the file has changed: read it again and redo the update. After a lost
        answer, the change may be this very write with another on top, so updates must be
        idempotent. Finding `content` there after a lost answer counts as success, so rival
        writers must differ in what they write, for instance by their run's id.

        Raises `Refusal` on the default branch. `Unavailable` leaves the outcome unknown.
        """
        self._require_own_branch()
        may_have_landed = False

        def attempt() -> bool:
            nonlocal may_have_landed
            try:
                if self._is_empty:
                    self._begin_default_branch()
                return self._store(path, b64encode(content).decode(), replaces)
            except EmptyRepository as error:
                self._is_empty = True
                raise Conflict(str(error)) from None
            except (Conflict, Unconfirmed) as error:
                may_have_landed |= isinstance(error, Unconfirmed)
                stored, version = self.read(path) or (None, None)
                if may_have_landed and stored == content:
                    return True
                if version != replaces:
                    return False
                raise  # nobody won this file, and `replaces` makes another try safe

        return self._repo.retry(attempt, on=(Conflict, Unconfirmed))

    def _require_own_branch(self) -> None:
        if self._branch == self._repo.default_branch:
            raise Refusal(
                f"{self._branch!r} is the default branch of {self._repo.name}. "
                "Keep data on a branch of its own, such as `system1-data`."
            )

    def _begin_default_branch(self) -> None:
        """Gives an empty repository a first branch, or ours would become the default one."""
        readme = b64encode(f"The data is on the branch {self._branch}.\n".encode()).decode()
        fields = {"message": "Add a README", "content": readme}
        self._is_empty = False  # After a conflict, a rival has done it.
        self._repo.write("PUT", "/contents/README.md", fields, needs=_WRITE)

    def _store(self, path: str, encoded: str, replaces: str | None) -> bool:
        message = f"Update {path}"
        fields = {"message": message, "content": encoded, "branch": self._branch}
        if replaces is not None:
            fields["sha"] = replaces
        with suppress(NotFound):
            answer = self._repo.write("PUT", f"/contents/{path}", fields, needs=_WRITE)
            answer.parse(str, "content", "sha")  # A proxy's own page may come with a 200.
            return True
        if replaces is not None:
            return False  # the branch was deleted since it was read
        blob = self._create("blobs", content=encoded, encoding="base64")
        entry = {"path": path, "mode": "100644", "type": "blob", "sha": blob}
        tree = self._create("trees", tree=[entry])
        commit = self._create("commits", message=message, tree=tree, parents=[])
        create_branch(self._repo, self._branch, commit)
        return True

    def _create(self, kind: str, **fields: Any) -> str:
        # A git object that nothing refers to is invisible, so a spare one does no harm.
        answer = self._repo.write("POST", f"/git/{kind}", fields, needs=_WRITE, repeatable=True)
        return answer.parse(str, "sha")
