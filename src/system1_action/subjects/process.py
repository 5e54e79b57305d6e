"""A subject's process: it has no secrets, works in a room, and is killed with all it started."""

import json
import select
import site
import socket
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from system1_action.subjects.workspace import Room, Workspace

POLL_SECONDS = 0.05
SEND_SECONDS = 30
ENDING_SECONDS = 5

INHERITED_VARIABLES = (
    *("PATH", "TZ", "LANG", "LC_ALL", "LC_CTYPE"),
    *("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "HF_HUB_OFFLINE"),
)
_SEARCH_PATHS = {"PATH", "PYTHONPATH"}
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
_CHANNEL = 3
_START = (
    "import sys; sys.path.insert(0, sys.argv.pop()); import system1_action; del sys.path[0]; "
    f"from system1_action.subjects.child.main import main; main({_CHANNEL})"
)


class Child:
    def __init__(
        self,
        workspace: Workspace,
        room: Room,
        environment: Mapping[str, str],
        variables: Mapping[str, str],
        log: int,
    ) -> None:
        """Starts the process.

        `environment` is the caller's, of which it gets little. It gets all of `variables`.
        """
        caches = _model_caches(environment, workspace.caches)
        given = {name: environment[name] for name in INHERITED_VARIABLES if name in environment}
        given |= {name: str(folder) for name, folder in caches.items()}
        given |= {name: room.relocated(given[name]) for name in given.keys() & _SEARCH_PATHS}
        given["PYTHONUSERBASE"] = site.getuserbase()  # It would be looked for in the empty HOME.
        given |= room.variables
        # It writes no bytecode, so a cache of its own would only hide what is compiled already.
        given.pop("PYTHONPYCACHEPREFIX", None)
        self._supervisor = workspace.new_supervisor([*room.writable, *caches.values()])
        self._socket, theirs = socket.socketpair()
        with theirs:
            try:
                self._supervisor.start(
                    [
                        sys.executable,
                        "-P",
                        "-B",
                        "-u",
                        "-c",
                        _START,
                        str(Path(__file__).parents[2]),
                    ],
                    folder=room.folder,
                    variables=given | _FIXED_VARIABLES | dict(variables),
                    files={1: log, 2: log, _CHANNEL: theirs.fileno()},
                )
            except OSError:
                self.kill()
                raise

    def ask(self, message: object, give_up: Callable[[], bool]) -> dict[str, Any] | None:
        """Sends a message and returns the reply, or None if the process ended.

        Raises TimeoutError once `give_up` says so.
        """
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
        return self._supervisor.poll() is None

    def exit_status(self) -> int | None:
        """The status of a process that has stopped answering. It is negative for a signal."""
        if self.is_alive:
            with suppress(OSError, ValueError):  # Another thread may have closed it.
                ending = select.poll()
                ending.register(self._supervisor, select.POLLIN)
                ending.poll(ENDING_SECONDS * 1000)
        return self._supervisor.poll()

    def kill(self) -> None:
        self._supervisor.close()
        self._socket.close()


def _model_caches(environment: Mapping[str, str], spare: Path) -> dict[str, Path]:
    """The user's downloaded models and tokenizers, by the variable that says where they are."""
    home = Path(environment.get("HOME") or spare)
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    usual = {
        "HF_HOME": cache / "huggingface",
        "TORCH_HOME": cache / "torch",
        "NLTK_DATA": home / "nltk_data",
        "TIKTOKEN_CACHE_DIR": Path(tempfile.gettempdir(), "data-gym-cache"),
    }
    found = {name: Path(environment.get(name) or folder) for name, folder in usual.items()}
    return {
        name: folder.absolute() if folder.is_dir() else spare / name.lower()
        for name, folder in found.items()
    }
