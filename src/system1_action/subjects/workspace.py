"""Throwaway copies of the user's project, so that a guard never works in the real one."""

import os
import re
import shutil
import tempfile
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from system1_action.core.errors import Refusal
from system1_action.core.files import MEGABYTE
from system1_action.subjects.confinement import landlock_version
from system1_action.subjects.copies.snapshot import Snapshot, repository_of
from system1_action.subjects.copies.tree import Tree, remove
from system1_action.subjects.supervisor import Supervisor

# Past this, `borrowed` waits for a room, and `new_room` shares the files of the first.
MAX_BYTES_IN_ALL = 2000 * MEGABYTE
# Past this, `new_room` shares them too: it cannot wait, and each copy delays the start.
MAX_FILES_AT_ONCE = 30_000

# These tools lock their caches. In an empty HOME, they would download again for every case.
_CACHES = (
    *("npm_config_cache", "BUN_INSTALL_CACHE_DIR", "DENO_DIR", "COREPACK_HOME"),
    *("UV_CACHE_DIR", "UV_PYTHON_INSTALL_DIR", "PIP_CACHE_DIR", "PIPX_HOME", "GOCACHE"),
)


class HomeLayout(NamedTuple):
    """What each empty HOME starts with. The lists hold paths relative to it."""

    real: Path = Path("/")

    folders: Sequence[Path] = ()
    copied: Sequence[Path] = ()
    """Files that are taken from the real one."""
    redirected: Sequence[Path] = ()
    """Files that a guard writes to by their full path, which then leads here."""


_EMPTY_HOME = HomeLayout()


class Room:
    """Where one case runs: a copy of the project, a HOME and a temporary folder."""

    def __init__(self, workspace: "Workspace", place: Path, sharing: "Room | None") -> None:
        self._workspace = workspace
        self._base: str = sharing._base if sharing else str(place / "copy")
        self._supervisor: Supervisor | None = None
        self.folder = Path(self._base + str(workspace.project))
        """The copy of the working folder."""
        self.home = place / "home"
        self.temp = place / "temp"
        self.writable = [place, Path(self._base), workspace.caches]
        """All that a guard in this room has reason to write to."""
        self.variables = workspace.variables | {"HOME": str(self.home), "TMPDIR": str(self.temp)}
        """What a process here must have in its environment."""
        self.home.mkdir(parents=True)
        self.temp.mkdir()
        self._leads_to = {name: self._base + real for name, real in workspace.names.items()}
        self._leads_to |= {name: str(self.home / own) for name, own in workspace.redirected.items()}
        self._tree = None if sharing else Tree(workspace.snapshot, self._base, self.relocated)
        self.folder.mkdir(parents=True, exist_ok=True)

    @property
    def supervisor(self) -> Supervisor:
        """Starts processes for this room, to which the user's own folders are read-only."""
        if not (self._supervisor and self._supervisor.is_alive):
            self._supervisor = self._workspace.new_supervisor(self.writable)
        return self._supervisor

    def relocated(self, text: str) -> str:
        """The text, with each full path into the project leading into the copy."""
        leads_to = self._leads_to
        return self._workspace.any_name.sub(lambda found: leads_to.get(found[0], found[0]), text)

    def path(self, real: Path) -> Path:
        """Where one of the user's files is in the copy. A path outside the project stays."""
        real = real.resolve()
        return Path(self._base + str(real)) if self._workspace.snapshot.holds(real) else real

    def has_copy_of(self, real: Path) -> bool:
        """Whether a guard here reads a copy of this file, and not the file itself."""
        return self.path(real).resolve().is_relative_to(self._base)

    def as_at_home(self, text: str) -> str:
        """The text, with the copy's paths written as the user knows them."""
        return text.replace(self._base, "").replace(str(self.home), "~")

    def reset(self) -> None:
        """Undoes all that was written here. Stop whatever runs here first."""
        for folder in (self.home, self.temp):
            remove(str(folder))
            folder.mkdir()
        self._lay_out_home()
        if self._tree:
            self._tree.restore()

    def _lay_out_home(self) -> None:
        layout = self._workspace.home_layout
        for folder in layout.folders:
            with suppress(OSError):  # A name that was misread, and is too long for a folder.
                (self.home / folder).mkdir(parents=True, exist_ok=True)
        for file in layout.copied:
            shutil.copy(layout.real / file, self.home / file)

    def close(self) -> None:
        if self._supervisor:
            self._supervisor.close()
        if self._tree:
            self._tree.close()


class Workspace:
    """The project as it is now, and rooms that each hold a copy. Closing it removes them all.

    The whole git repository around `project` is copied, with `beside`, which are further files or
    folders. Files in `named` are copied whatever the limits, and full paths in their text are
    relocated. If `project` is a checkout of another commit, `stands_for` is the user's own folder.
    """

    def __init__(
        self,
        project: Path,
        environment: Mapping[str, str],
        *,
        named: Collection[Path] = (),
        beside: Collection[Path] = (),
        stands_for: Path | None = None,
        home_layout: HomeLayout = _EMPTY_HOME,
    ) -> None:
        self.project = project.resolve()
        self.home_layout = home_layout
        self.is_closed = False
        self._idle: list[Room] = []
        self._rooms: list[Room] = []
        self._numbers = count()
        self._turn = threading.Condition()
        self._is_copying = False
        self._seconds_to_copy = 0.0
        top = repository_of(self.project) or self.project
        if top == top.parent:
            raise Refusal(
                "A guard runs in a copy of the working folder, and that is `/`. "
                "Run from the project's folder."
            )
        home, own = Path(environment.get("HOME") or "/").resolve(), (stands_for or top).resolve()
        with ExitStack() as stack, _refusing_without_room():
            self._scratch = _new_scratch(own, home)
            stack.callback(remove, str(self._scratch))
            stack.enter_context(closing(Supervisor(removes=self._scratch)))
            self.caches = self._scratch / "caches"
            self.caches.mkdir()
            self.snapshot = Snapshot(
                [top, *beside], named, scratch=self._scratch, may_link=bool(landlock_version())
            )
            stack.callback(self.snapshot.close)
            self._resources = stack.pop_all()
        self.read_only = [own, *(root for root in self.snapshot.roots if root != top)]
        """The user's own folders."""
        if stands_for:
            self.read_only.append(repository_of(own) or own)
        if not _system_temp().is_relative_to(home):
            self.read_only.append(home)
        self.names = {str(root): str(root) for root in self.snapshot.roots}
        """Each way to write a copied folder's full path, with its real one."""
        for other in (stands_for, Path(environment.get("PWD", "/"))):
            if other and other.resolve() in (self.project, stands_for and own):
                self.names |= dict.fromkeys(
                    (str(other.absolute()), str(other.resolve())), str(self.project)
                )
        in_full = {home_layout.real / file: file for file in home_layout.redirected}
        self.redirected = {
            str(full): file
            for full, file in in_full.items()
            if not any(full.is_relative_to(copied) for copied in self.names)
        }
        """The full path of each file outside the copy that is written in a room's HOME."""
        kept = [*self.snapshot.left_out, *self.snapshot.hidden]
        self.any_name = _any_path([*self.names, *self.redirected, *kept])
        self.variables = {name: str(self.caches / name.lower()) for name in _CACHES}
        self.variables["GIT_CEILING_DIRECTORIES"] = str(self._scratch)
        # Or Python would write beside the installed packages, which are the user's own.
        if "PYTHONPYCACHEPREFIX" in environment:
            self.variables["PYTHONPYCACHEPREFIX"] = str(self.caches / "bytecode")
        else:
            self.variables["PYTHONDONTWRITEBYTECODE"] = "1"
        if self.snapshot.has_environment:  # Its packages are links to the user's own.
            self.variables["UV_NO_SYNC"] = "1"

    @property
    def warnings(self) -> list[str]:
        """What the user must know of the copy."""
        if not (left_out := self.snapshot.left_out):
            return []
        first = os.path.relpath(left_out[0], self.project)
        more = f" and {len(left_out) - 1:,} more" if left_out[1:] else ""
        return [
            f"The guard ran in a copy of the project without `{first}`{more}, for lack of room. "
            "If it reads files there, add them to git, or name a hook's with `hook-files`."
        ]

    def new_room(self) -> Room:
        """A room for a process that serves many cases. It lasts until the workspace is closed.

        Rooms share one copy of a large project, but never a HOME or a temporary folder.
        """
        with self._turn:
            copies = len(self._rooms) + 1
            is_large = copies * self.snapshot.count > MAX_FILES_AT_ONCE or not self._fits(copies)
            return self._add_room(self._rooms[0] if self._rooms and is_large else None)

    @contextmanager
    def borrowed(self) -> Iterator[Room]:
        """A room that nobody else is using, with nothing left in it by an earlier case.

        Raises OSError once the workspace is closed.
        """
        room = self._take()
        try:
            room.reset()
            yield room
        finally:
            with self._turn:
                self._idle.append(room)
                self._turn.notify_all()

    def new_supervisor(self, writable: Collection[Path]) -> Supervisor:
        with self._turn:
            self._require_open()
            supervisor = Supervisor(read_only=self.read_only, writable=writable)
            return self._resources.enter_context(closing(supervisor))

    def close(self) -> None:
        with self._turn:
            self.is_closed = True
            self._turn.notify_all()
            self._turn.wait_for(lambda: not self._is_copying)
        for room in self._rooms:
            room.close()
        self._resources.close()

    def _take(self) -> Room:
        """Waits for a free room as long as a copy takes, and only then makes another."""
        with self._turn:
            self._turn.wait_for(lambda: self._idle or self.is_closed, self._seconds_to_copy)
            self._turn.wait_for(lambda: self._idle or self.is_closed or self._may_copy())
            self._require_open()
            if self._idle:
                return self._idle.pop()
            self._is_copying = True
        began = time.monotonic()
        try:
            return self._add_room(None)
        finally:
            with self._turn:
                self._is_copying = False
                self._seconds_to_copy = time.monotonic() - began
                self._turn.notify_all()

    def _may_copy(self) -> bool:
        return not self._is_copying and (not self._rooms or self._fits(len(self._rooms) + 1))

    def _fits(self, copies: int) -> bool:
        return copies * self.snapshot.size <= MAX_BYTES_IN_ALL

    def _add_room(self, sharing: Room | None) -> Room:
        self._require_open()
        with _refusing_without_room():
            room = Room(self, self._scratch / str(next(self._numbers)), sharing)
        self._rooms.append(room)
        return room

    def _require_open(self) -> None:
        if self.is_closed:
            raise OSError("the run is over")


def _new_scratch(project: Path, home: Path) -> Path:
    """Makes the folder for all copies, among temporary files only if the project is there too.

    Many guards allow anything below a temporary folder, and would there allow more than at home.
    """
    if not _is_temporary(project) and home != home.parent:
        with suppress(OSError):
            return Path(tempfile.mkdtemp(prefix="system1-copy-", dir=home))
    return Path(tempfile.mkdtemp(prefix="system1-copy-")).resolve()


def _is_temporary(path: Path) -> bool:
    return path.is_relative_to(_system_temp()) or path.is_relative_to(Path("/tmp").resolve())


def _system_temp() -> Path:
    return Path(tempfile.gettempdir()).resolve()


def _any_path(names: Collection[str]) -> re.Pattern[str]:
    """Finds one of these paths where it is whole, and not the middle of another."""
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.compile(rf"(?:(?<![\w.~/}})-])|(?<=:-)|(?<=file://))(?:{choices})(?![\w.-])")


@contextmanager
def _refusing_without_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"A guard runs in a copy of the project, which could not be made: {error}. "
            "Free some space, or run from a smaller folder."
        ) from None
