"""A child process with no secrets, which can be killed along with all that it started."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from system1_action.subjects.contract import SubjectHost

POLL_SECONDS = 0.05
SEND_SECONDS = 30

INHERITED_VARIABLES = (
    *("PATH", "HOME", "TMPDIR", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "XDG_CACHE_HOME", "HF_HOME", "HF_HUB_OFFLINE"),
)
_FIXED_VARIABLES = {
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OTEL_SDK_DISABLED": "true",
    # The order of a set must not change a request from one process to the next.
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
}
_START = (
    "import sys; sys.path.insert(0, sys.argv.pop()); import system1_action; del sys.path[0]; "
    "from system1_action.subjects.child.main import main; main()"
)


class Child:
    def __init__(self, host: SubjectHost, variables: Mapping[str, str], log: int) -> None:
        given = host.environment
        inherited = {name: given[name] for name in INHERITED_VARIABLES if name in given}
        self._socket, theirs = socket.socketpair()
        # Nothing is written to this pipe. It closes when we end, however we end.
        watched, lifeline = os.pipe()
        self._lifeline = os.fdopen(lifeline, "wb")
        passed = (theirs.fileno(), watched)
        arguments = [*map(str, passed), str(Path(__file__).parents[2])]
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-B", "-u", "-c", _START, *arguments],
                cwd=host.folder,
                env=inherited | _FIXED_VARIABLES | dict(variables),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=passed,
                start_new_session=True,
            )
        finally:
            theirs.close()
            os.close(watched)

    def ask(self, message: object, give_up: Callable[[], bool]) -> dict[str, Any] | None:
        """None if the process ended. Raises TimeoutError once `give_up` says so."""
        received = b""
        try:
            self._socket.settimeout(SEND_SECONDS)
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            self._socket.settimeout(POLL_SECONDS)
            while not received.endswith(b"\n"):
                try:
                    if not (chunk := self._socket.recv(2**16)):
                        return None
                    received += chunk
                except TimeoutError:
                    if not self.is_alive:
                        return None
                    if give_up():
                        raise
            return dict(json.loads(received))
        except TimeoutError:
            raise
        except (OSError, ValueError):
            return None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()
        self._lifeline.close()
