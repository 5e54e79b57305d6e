"""Where the action writes: a folder to upload, and a private one outside the workspace."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import gettempdir

from system1_action.core.errors import Refusal
from system1_action.core.files import write_file
from system1_action.settings.declared import Shard

# Not hidden: upload-artifact leaves hidden files out.
ARTIFACTS = Path("system1-artifacts")


def artifact_name(suite: str, kind: str, shard: Shard | None = None) -> str:
    part = f"-shard-{shard.index}-of-{shard.count}" if shard else ""
    return f"system1-{suite}-{kind}{part}"


class Folders:
    def __init__(self, environment: Mapping[str, str], name: str) -> None:
        self.name = name
        self.workspace = Path(environment.get("GITHUB_WORKSPACE") or ".").absolute()
        self.temporary = Path(environment.get("RUNNER_TEMP") or gettempdir()).absolute()
        self.artifact = ARTIFACTS / name
        """Relative to the workspace, as later steps need it."""
        self._made: list[Path] = []

    @cached_property
    def private(self) -> Path:
        folder = self.temporary / f"{self.name}-{os.urandom(4).hex()}"
        try:
            folder.mkdir(parents=True)
        except OSError as error:
            raise Refusal(f"RUNNER_TEMP: cannot be written ({error.strerror}).") from None
        self._made.append(folder)
        return folder

    @property
    def report(self) -> Path:
        return self.private / "report.json"

    def start_artifact(self) -> None:
        """An empty, real folder: an earlier step or a pull request may have left anything there."""
        parent, folder = self.workspace / ARTIFACTS, self.workspace / self.artifact
        try:
            for path in (parent, folder):
                if path.is_symlink() or path.is_file():
                    path.unlink()
            if folder.exists():
                shutil.rmtree(folder)
            folder.mkdir(parents=True)
        except OSError as error:
            raise Refusal(
                f"{self.artifact}: cannot be made ({error.strerror}). Make the workspace writable."
            ) from None
        self._made.append(parent)

    def publish(self, name: str, content: bytes) -> None:
        write_file(self.workspace / self.artifact / name, content, overwrite=True)

    def hand_over(self, *others: Path) -> None:
        """The container runs as root, and later steps must be able to delete what it wrote."""
        with suppress(OSError):
            owner = self.workspace.stat()
            for top in (*self._made, *others) if os.geteuid() == 0 else ():
                for folder, _, files in os.walk(top):
                    for path in (Path(folder, name) for name in (".", *files)):
                        os.lchown(path, owner.st_uid, owner.st_gid)

    def checked_out_commit(self) -> str | None:
        """Read from git's own files: the image has no git."""
        git = self.workspace / ".git"
        with suppress(OSError, ValueError):
            head = (git / "HEAD").read_text(encoding="utf-8").strip()
            if head.startswith("ref: refs/"):
                return (git / head.removeprefix("ref: ")).read_text(encoding="utf-8").strip()
            return head
        return None
