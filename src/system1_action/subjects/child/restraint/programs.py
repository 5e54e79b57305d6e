"""Which processes a subject may start or signal: only those that it declares."""

import errno
import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from system1_action.subjects.child import Misuse
from system1_action.subjects.child.restraint.attempts import Attempts
from system1_action.subjects.child.watching import is_asking_the_system


class Programs:
    def __init__(self, declared: Sequence[str], attempts: Attempts) -> None:
        """Refuses a subject that has a process at hand, to which it could pass a call."""
        self.call: Sequence[str] = ()
        self._declared = declared
        self._attempts = attempts
        if not declared and _has_children():
            raise Misuse(
                "left a process running when it had loaded, which could carry out a call. Leave "
                'it out, or if the guard decides with it, return "needs": {"run": [PROGRAM]}.'
            )

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("subprocess.Popen", "os.exec", "os.posix_spawn"):
            self._check(os.fsdecode(arguments[0]), [*map(os.fsdecode, arguments[1])])
        elif event == "os.system":
            self._check("/bin/sh", ["sh", "-c", os.fsdecode(arguments[0])])
        elif event in ("os.fork", "os.forkpty") and not self._declared:
            self._attempts.refuse("start a process by forking")
        elif event in ("os.kill", "os.killpg") and arguments[1] and not self._is_own(arguments[0]):
            self._attempts.refuse(f"signal process {arguments[0]}")

    def _check(self, program: str, words: list[str]) -> None:
        if not {program, Path(program).name} & {*self._declared}:
            if is_asking_the_system():  # They do without an answer.
                raise PermissionError(errno.EACCES, "system1: no process is started")
            self._attempts.refuse(f"start {program}")
        for text in self.call:
            with suppress(ValueError):
                if words[1:] == ["-c", text] or (program in text and words == shlex.split(text)):
                    self._attempts.refuse(f"start {program} with the call's own command")

    def _is_own(self, process: int) -> bool:
        with suppress(OSError):
            is_started = bool(self._declared) and os.getsid(process) == os.getsid(0)
            return process == os.getpid() or (process > 0 and is_started)
        return False


def _has_children() -> bool:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        return True
    return False
