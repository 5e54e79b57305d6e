"""The start of a process of our own, which may tune the interpreter."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Any, TextIO


class _Pipe(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def _outlasting_its_reader(stream: TextIO) -> TextIO:
    """When `head` has read enough, the command still finishes, and exits with its own status."""
    pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(pipe, stream.encoding, "backslashreplace", line_buffering=True)


def start() -> None:
    # Until a run installs its own handler there is nothing to save, so Ctrl-C ends it quietly.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Imports and records make many objects and hardly any cycles, so collecting is waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # httpx would load its own command line, with rich and pygments if they are installed.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Looking for plugins reads every installed package, and one such as Logfire's would see cases.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

    if sys.stdout:
        sys.stdout = _outlasting_its_reader(sys.stdout)
    if sys.stderr:
        sys.stderr = _outlasting_its_reader(sys.stderr)

    from system1_action.cli.main import main

    main(prog_name="system1")


if __name__ == "__main__":
    start()
