"""Runs a hook once, and reads all that it writes, within limits of time and size."""

import os
import select
import selectors
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path

from pydantic_core import from_json

from system1_action.subjects.hooks.dialect import BLOCKING_STATUS
from system1_action.subjects.supervisor import Supervisor

MAX_OUTPUT_BYTES = 4_000_000
# After a whole answer, how long a process in the background may hold the output open in silence.
QUIET_SECONDS = 0.2


class TooMuchOutput(Exception):
    pass


class OutputLeftOpen(TimeoutError):
    """The hook ended without an answer, and a process that it left could still have given one."""


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    errors: str


def run_once(
    supervisor: Supervisor,
    words: Sequence[str],
    given: bytes,
    *,
    folder: Path,
    variables: Mapping[str, str],
    seconds: float,
) -> Finished:
    """Runs a command with this input, and returns what it wrote.

    Raises TimeoutError, TooMuchOutput, or OSError if it cannot start. It leaves no process.
    """
    with ExitStack() as stack:
        (stdin, to_input), (output, stdout), (errors, stderr) = (_pipe(stack) for _ in range(3))
        stack.callback(supervisor.stop)
        with stdin, stdout, stderr:
            files = dict(enumerate(end.fileno() for end in (stdin, stdout, stderr)))
            supervisor.start(words, folder=folder, variables=variables, files=files)
        return _converse(supervisor, to_input, output, errors, given, time.monotonic() + seconds)


def _pipe(stack: ExitStack) -> tuple[FileIO, FileIO]:
    reading, writing = os.pipe()
    return stack.enter_context(FileIO(reading)), stack.enter_context(FileIO(writing, "w"))


def _converse(
    hook: Supervisor, stdin: FileIO, stdout: FileIO, stderr: FileIO, given: bytes, deadline: float
) -> Finished:
    """Writes the hook's input and reads its output.

    It reads on after the hook has ended, since its answer may still be on its way through `tee`.
    """
    output, errors, unsent = bytearray(), bytearray(), memoryview(given)
    status: int | None = None
    with selectors.PollSelector() as waiting:
        waiting.register(hook, selectors.EVENT_READ)
        waiting.register(stdin, selectors.EVENT_WRITE)
        waiting.register(stdout, selectors.EVENT_READ, output)
        waiting.register(stderr, selectors.EVENT_READ, errors)
        unread = {stdout.fileno(), stderr.fileno()}
        while status is None or unread:
            has_answered = _has_answered(status, output, errors, stdout.fileno() in unread)
            if (left := deadline - time.monotonic()) <= 0:
                if status is None:
                    raise TimeoutError
                if status == 0 and not has_answered:
                    raise OutputLeftOpen
                break
            ready = waiting.select(min(left, QUIET_SECONDS if has_answered else 60))
            if has_answered and not ready:
                break
            for source, _ in ready:
                if source.fileobj is hook:
                    if (status := hook.poll()) is not None:
                        waiting.unregister(hook)
                elif source.fileobj is stdin:
                    if not (unsent := unsent[_write(source.fd, unsent) :]):
                        waiting.unregister(stdin)
                        stdin.close()
                elif not (chunk := os.read(source.fd, 2**16)):
                    waiting.unregister(source.fd)
                    unread.remove(source.fd)
                elif len(source.data) <= MAX_OUTPUT_BYTES:
                    source.data.extend(chunk)
            if len(output) > MAX_OUTPUT_BYTES:
                raise TooMuchOutput
    assert status is not None
    return Finished(status, *(kept.decode(errors="replace").strip() for kept in (output, errors)))


def _has_answered(status: int | None, output: bytearray, errors: bytearray, is_open: bool) -> bool:
    """Whether the hook has ended, and has said all that its agent goes by."""
    if status is None:
        return False
    if status == BLOCKING_STATUS:
        return bool(errors)
    if not is_open:
        return True
    with suppress(ValueError):
        return isinstance(from_json(output), dict)
    return False


def _write(pipe: int, unsent: memoryview) -> int:
    try:
        return os.write(pipe, unsent[: select.PIPE_BUF])
    except BrokenPipeError:  # A hook need not read its input.
        return len(unsent)
