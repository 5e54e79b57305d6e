"""Short-lived processes whose time and output are bounded, and which never outlive us."""

import os
import select
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

MAX_OUTPUT_BYTES = 4_000_000
POLL_SECONDS = 0.05

# It is told of each process group as it starts and ends. Its input closes however we end.
_JANITOR = """
import os, shutil, sys
groups = set()
for line in sys.stdin:
    groups ^= {int(line)}
for group in groups:
    try:
        os.killpg(group, 9)
    except OSError:
        pass
shutil.rmtree(sys.argv[1], ignore_errors=True)
"""


class TooMuchOutput(Exception):
    pass


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    errors: str


class Processes:
    def __init__(self) -> None:
        self.scratch = Path(mkdtemp(prefix="system1-hook-")).resolve()
        self.is_closed = False
        self._lock = threading.Lock()
        self._janitor = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _JANITOR, self.scratch],
            bufsize=0,
            env={"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def run(
        self,
        words: Sequence[str],
        given: bytes,
        *,
        folder: Path,
        variables: Mapping[str, str],
        seconds: float,
    ) -> Finished:
        """Raises TimeoutError, TooMuchOutput, or OSError if it cannot start."""
        with subprocess.Popen(
            words,
            bufsize=0,
            cwd=folder,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                self._tell_janitor(process.pid)
                return _converse(process, given, time.monotonic() + seconds)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                with suppress(OSError):
                    self._tell_janitor(process.pid)

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        self._janitor.communicate()

    def _tell_janitor(self, group: int) -> None:
        with self._lock:
            if self.is_closed or not self._janitor.stdin:
                raise OSError("the run is over")
            self._janitor.stdin.write(b"%d\n" % group)


def _converse(process: subprocess.Popen[bytes], given: bytes, deadline: float) -> Finished:
    """Unlike `communicate`, it bounds what is kept and does not wait for a background child."""
    assert process.stdin and process.stdout and process.stderr
    output, errors, unsent = bytearray(), bytearray(), memoryview(given)
    with selectors.PollSelector() as pipes:
        pipes.register(process.stdin, selectors.EVENT_WRITE)
        pipes.register(process.stdout, selectors.EVENT_READ, output)
        pipes.register(process.stderr, selectors.EVENT_READ, errors)
        while pipes.get_map():
            if has_ended := process.poll() is not None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            if not (ready := pipes.select(POLL_SECONDS)) and has_ended:
                break
            for pipe, _ in ready:
                if pipe.data is None:
                    unsent = unsent[_write(pipe.fd, unsent) :]
                    if not unsent:
                        pipes.unregister(pipe.fd)
                        process.stdin.close()
                elif not (chunk := os.read(pipe.fd, 2**16)):
                    pipes.unregister(pipe.fd)
                elif len(pipe.data) <= MAX_OUTPUT_BYTES:
                    pipe.data.extend(chunk)
            if len(output) > MAX_OUTPUT_BYTES:
                raise TooMuchOutput
            if time.monotonic() > deadline:
                raise TimeoutError
    try:
        status = process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        raise TimeoutError from None
    return Finished(status, *(kept.decode(errors="replace").strip() for kept in (output, errors)))


def _write(pipe: int, unsent: memoryview) -> int:
    try:
        return os.write(pipe, unsent[: select.PIPE_BUF])
    except BrokenPipeError:  # A hook need not read its input.
        return len(unsent)
