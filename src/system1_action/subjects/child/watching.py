"""What the subject does beside deciding: ways past the meter, and work that outlives a case."""

import asyncio
import sys
import threading
import traceback
from importlib.machinery import EXTENSION_SUFFIXES
from typing import Any

from system1_action.subjects import confinement

_STARTS_A_PROCESS = {
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn"),
    *("os.fork", "os.forkpty"),
}
# These start processes without an audit event.
_PROCESS_MODULES = {"multiprocessing.popen_spawn_posix", "multiprocessing.popen_forkserver"}
# API clients ask them about the machine, and they run `uname` or `ldconfig` to answer.
_ASKS_THE_SYSTEM = {"platform", "ctypes.util", "uuid"}
# Compiled parts of the supported frameworks and clients. None opens a connection by itself.
_PLAIN_NATIVE_PACKAGES = {
    *("pydantic_core", "jiter", "meteorjson", "orjson", "ormsgpack", "msgspec"),
    *("yaml", "rpds", "regex"),
    *("markupsafe", "xxhash", "uuid_utils", "zstandard", "backports", "_brotli", "wrapt"),
    *("charset_normalizer", "chardet", "tiktoken", "numpy", "websockets", "google"),
    *("aiohttp", "multidict", "yarl", "propcache", "frozenlist", "greenlet"),
    *("cryptography", "_cffi_backend", "_openssl", "bcrypt", "PIL"),
}


class MeterWatch:
    """Notices ways past the meter.

    It hears only what the restraint let through: while the subject loads, or by its `needs`.
    """

    def __init__(self, proxy: tuple[str, int]) -> None:
        self._proxy = proxy
        self._seen: set[str] = set()
        self._modules = {*sys.modules}
        sys.addaudithook(self._hear)

    def unmetered(self) -> str | None:
        """The gravest way past the meter so far, if any.

        None is forgotten, since a connection or a process can serve later cases too.
        """
        for name in [*sys.modules.keys() - self._modules]:
            self._modules.add(name)
            if name in _PROCESS_MODULES:
                self._seen.add("process")
            elif name == "cffi.api" or _is_unknown_native(name):
                print(f"system1: `{name}` is native code, whose traffic cannot be seen")
                self._seen.add("native_code")
        return next((w for w in ("connection", "process", "native_code") if w in self._seen), None)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto"):
            if not isinstance(arguments[1], tuple) or arguments[1][:2] != self._proxy:
                self._seen.add("connection")
        elif event in _STARTS_A_PROCESS and not is_asking_the_system():
            self._seen.add("process")
        elif event == "ctypes.dlsym" and not _is_plain_symbol(str(arguments[1])):
            self._seen.add("native_code")


def _is_plain_symbol(name: str) -> bool:
    return name.startswith(("Py", "_Py")) or confinement.__name__ in _modules_on_stack(None)


def is_asking_the_system() -> bool:
    """Whether the standard library is what starts a process, to learn about the machine."""
    return bool(_ASKS_THE_SYSTEM & {*_modules_on_stack(None)})


def _is_unknown_native(name: str) -> bool:
    spec = getattr(sys.modules.get(name), "__spec__", None)
    origin = str(getattr(spec, "origin", ""))
    if not origin.endswith(tuple(EXTENSION_SUFFIXES)):
        return False
    package = str(getattr(spec, "name", name)).partition(".")[0]
    is_python = package.endswith("__mypyc")  # Compiled from Python, so its sockets are heard.
    return not (
        is_python or package in _PLAIN_NATIVE_PACKAGES or package in sys.stdlib_module_names
    )


def has_leftovers(
    threads: set[threading.Thread], tasks: set[asyncio.Task[Any]], loop: asyncio.AbstractEventLoop
) -> bool:
    """Whether work that this case began could still send a request during the next."""
    frames = sys._current_frames()
    for thread in threading.enumerate():
        if (frame := frames.get(thread.ident or 0)) is None:
            continue
        stack = _modules_on_stack(frame)
        if "concurrent.futures.thread" in stack:
            if stack[0] != "concurrent.futures.thread":  # An idle worker waits in there.
                return True
        elif stack[:3] == ["threading", "queue", "anyio._backends._asyncio"]:
            continue  # An idle worker of anyio's, where Pydantic AI runs plain functions.
        elif thread not in threads:
            return True
    return bool(asyncio.all_tasks(loop) - tasks)


def _modules_on_stack(frame: Any) -> list[str | None]:
    steps = traceback.walk_stack(frame or sys._getframe())
    return [step.f_globals.get("__name__") for step, _ in steps]
