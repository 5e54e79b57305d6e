"""Puts the restraints together. Audit hooks give the reason, and the kernel stops native code."""

import os
import resource
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from system1_action.subjects.child.restraint.attempts import Attempts
from system1_action.subjects.child.restraint.databases import Databases
from system1_action.subjects.child.restraint.files import FileLimits
from system1_action.subjects.child.restraint.held import Trace, replace_held
from system1_action.subjects.child.restraint.needs import Address, Needs
from system1_action.subjects.child.restraint.network import Network
from system1_action.subjects.child.restraint.programs import Programs
from system1_action.subjects.confinement import confine_process


class Restraint:
    """All limits on a subject.

    It is made before the subject is imported, and sealed for good once that has loaded.
    """

    def __init__(
        self, project: Path, scratch: Sequence[Path], meter: Address, providers: Sequence[Address]
    ) -> None:
        self._attempts = Attempts()
        self._files = FileLimits(project, scratch, self._attempts)
        self._databases = Databases(self._files, self._attempts)
        self._network = Network(meter, providers, self._attempts)
        self._programs: Programs | None = None
        self._traces: list[Trace] = []
        self._files.divert_logs()
        sys.addaudithook(self._hear)

    def seal(self, needs: Needs) -> None:
        files, network = self._files, self._network
        self._programs = Programs(needs.run, self._attempts)
        files.declared = needs.paths
        network.declare(needs.addresses)
        self._traces = replace_held(
            lambda path: files.is_writable(path) or self._databases.guards(path),
            network.allows,
        )
        os.environ["HF_HUB_OFFLINE"] = "1"  # Or a cached tokenizer would ask for a newer one.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # The kernel ends it as in a crash.
        self._attempts.take()
        network.is_sealed = True
        files.call = ()
        confine_process(
            [*files.scratch, *files.declared, Path(os.devnull)],
            network.ports,
            may_start=bool(needs.run),
            any_socket=bool(needs.connect),
        )

    def begin_case(self, evidence: Any) -> None:
        assert self._programs
        call = evidence.get("tool_call") or {}
        self._files.call = self._programs.call = [*_texts(call.get("args"))]

    def attempt(self, *, is_blocked: bool) -> str | None:
        """What it tried first since the last case ended, in words that continue "it tried to"."""
        traced = [trace() for trace in self._traces]
        appended = self._files.if_blocked.take()
        tried = (self._attempts.take(), *traced, appended if is_blocked else None)
        return next(filter(None, tried), None)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event.startswith("socket."):
            self._network.hear(event, arguments)
        elif event.startswith("sqlite3."):
            self._databases.hear(event, arguments)
        elif event.startswith(("open", "os.", "shutil.", "subprocess.")):
            self._files.hear(event, arguments)
            if self._programs:
                self._programs.hear(event, arguments)


def _texts(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
