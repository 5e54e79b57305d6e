"""The start of a process of our own, which may tune the interpreter."""

import atexit
import gc
import signal
import sys


def start() -> None:
    # Until a run installs its own handler there is nothing to save, so Ctrl-C ends it quietly.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Imports and records make many objects and hardly any cycles, so collecting is waste.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # httpx would load its own command line, with rich and pygments if they are installed.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]

    from system1_action.cli.main import main

    main(prog_name="system1")


if __name__ == "__main__":
    start()
