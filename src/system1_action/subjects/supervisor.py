"""Starts a guard's processes so that none outlives its turn, or the run, however that ends."""

import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from system1_action.subjects import supervising
from system1_action.subjects.confinement import start_with_read_only


class Supervisor:
    """A small process that runs one command at a time, and adopts whatever that leaves behind.

    Nothing that it starts can change the folders in `read_only`, apart from `writable`, where the
    kernel has the means. It removes the folder `removes` when it is closed or the run is killed.
    One thread uses it at a time, but any may close it.
    """

    def __init__(
        self,
        *,
        read_only: Collection[Path] = (),
        writable: Collection[Path] = (),
        removes: Path | None = None,
    ) -> None:
        self._channel, theirs = socket.socketpair()
        self._reading = threading.RLock()
        self._leader = 0
        self._status: int | None = None
        self.is_alive = True
        words = [sys.executable, "-I", "-S", supervising.__file__, str(theirs.fileno())]

        def start() -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*words, removes] if removes else words,
                cwd="/",
                env={"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

        with theirs:
            self._process = (
                start_with_read_only(read_only, start, but=writable) if read_only else start()
            )

    def start(
        self,
        words: Sequence[str],
        *,
        folder: Path,
        variables: Mapping[str, str],
        files: Mapping[int, int],
    ) -> None:
        """Starts a command, or raises OSError.

        `files` maps each number that it is to have open, such as 1 for its output, to ours. Its
        other standard streams lead nowhere.
        """
        self._status = None
        order = ("start", [*words], str(folder), dict(variables), [*files])
        supervising.send(self._channel, order, (*files.values(),))
        answer, *details = self._receive()
        if answer != "started":
            raise OSError(*details)
        self._leader = details[0]

    def fileno(self) -> int:
        """A descriptor that becomes readable when the command ends."""
        return self._channel.fileno()

    def poll(self) -> int | None:
        """The command's exit status, negative for a signal, or None while it runs."""
        with self._reading:
            if self._status is None and self.is_alive:
                with selectors.PollSelector() as waiting:
                    waiting.register(self._channel, selectors.EVENT_READ)
                    if waiting.select(0):
                        self._receive()
            return self._status

    def stop(self) -> None:
        """Kills the command and all that it started, and returns when they are gone."""
        with suppress(OSError):
            supervising.send(self._channel, ("stop",))
        while self._receive()[0] not in ("stopped", "gone"):
            continue
        self._leader = 0

    def close(self) -> None:
        """Stops whatever runs, and ends the supervisor."""
        with suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        with self._reading:
            self._note_gone()
            self._channel.close()

    def _receive(self) -> tuple[Any, ...]:
        with self._reading:
            try:
                message, _ = supervising.receive(self._channel)
            except (EOFError, OSError):
                self._note_gone()
                return ("gone", "its supervisor has ended")
            if message[0] == "ended":
                self._status = message[1]
            return message

    def _note_gone(self) -> None:
        if self.is_alive and self._leader and self._process.wait() != 0:
            with suppress(OSError):  # It was killed, and could not clear up.
                os.killpg(self._leader, signal.SIGKILL)
        self.is_alive = False
        if self._status is None:
            self._status = -signal.SIGKILL
