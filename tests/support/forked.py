"""`system1` as a real process for a tenth of the cost: forked from one that has imported it.

    with Forker() as forker:
        ended = forker.start(["report", "report.json"], folder=path, limits={"AS": 10**9}).wait()

The parent is a process of its own, because a fork would copy the locks of the caller's threads.
"""

import gc
import json
import os
import pkgutil
import resource
import signal
import socket
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_TESTS = Path(__file__).parents[1]
_MESSAGE_BYTES = 100_000
_PRELOADED = (
    "system1_action.__main__",
    "system1_action.cli.main",
    "system1_action.cli.run",
    "system1_action.cli.compare",
    "system1_action.cli.report",
    "system1_action.output.summary",
    "system1_action.paid.meter.wire",
    "tenacity",
)


@dataclass(frozen=True)
class Ended:
    status: int
    """Negative for a signal."""
    log: str
    """Both output streams."""
    peak_bytes: int
    hung: bool


class Child:
    def __init__(self, forker, pid, output):
        self._forker, self._pid, self._output = forker, pid, output
        self._has_ended = False
        self._lock = threading.Lock()

    def signal(self, number):
        """False if it came too late."""
        with self._lock:
            if not self._has_ended:
                os.kill(self._pid, number)
            return not self._has_ended

    def wait(self, seconds=60):
        hung = threading.Event()
        timer = threading.Timer(seconds, lambda: (hung.set(), self.signal(signal.SIGKILL)))
        timer.start()
        with self._output:
            log = self._output.read().decode(errors="replace")
        timer.cancel()
        with self._lock:
            self._has_ended = True
        status, peak_bytes = self._forker.ask({"reap": self._pid})
        return Ended(status, log, peak_bytes, hung.is_set())


class Forker:
    def __init__(self, *preload):
        self._preload = [*_PRELOADED, *preload]
        self._lock = threading.Lock()

    def __enter__(self):
        self._line, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        # Built from nothing, so that no key, token or proxy of the caller's gets in.
        env = {"PATH": os.defpath, "PYTHONPATH": f"{_TESTS}{os.pathsep}{_TESTS.parent}"}
        with theirs:
            command = [sys.executable, "-P", "-m", "support.forked", *self._preload]
            self._parent = subprocess.Popen(command, stdin=theirs, env=env)
        return self

    def __exit__(self, *_):
        self._line.close()
        self._parent.wait()

    def start(self, arguments, *, folder, env=None, limits=None, prepare=(), cold=False):
        """`limits` are by RLIMIT name. `prepare` lists ("module:function", keywords) to call in
        the child first. A `cold` child starts a new interpreter, as a user's would.
        """
        order = {
            "arguments": [*map(str, arguments)],
            "folder": str(folder),
            "env": env or {},
            "limits": limits or {},
            "prepare": prepare,
            "cold": cold,
        }
        ours, theirs = os.pipe()
        pid = self.ask(order, theirs)
        os.close(theirs)
        return Child(self, pid, os.fdopen(ours, "rb"))

    def ask(self, order, *descriptors):
        with self._lock:
            socket.send_fds(self._line, [json.dumps(order).encode()], descriptors)
            return json.loads(self._line.recv(_MESSAGE_BYTES))


def _serve(preload):
    _warm_up(preload)
    line = socket.socket(fileno=0)
    while True:
        message, descriptors, *_ = socket.recv_fds(line, _MESSAGE_BYTES, 1)
        if not message:
            return
        order = json.loads(message)
        if "reap" in order:
            _, status, usage = os.wait4(order["reap"], 0)
            answer = [os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024]
        elif answer := os.fork():
            os.close(descriptors[0])
        else:
            _become_the_command(descriptors[0], **order)
        line.send(json.dumps(answer).encode())


def _warm_up(preload):
    from pydantic import BaseModel

    from system1_action.corpus.loading import load_corpus
    from system1_action.output.templating import _environment
    from system1_action.runs.journal import record_adapter

    for name in preload:
        pkgutil.resolve_name(name)
    models = [BaseModel]
    for model in models:
        models += model.__subclasses__()
        if model.__module__.startswith("system1_action"):
            model.model_rebuild()
    load_corpus("system1-v1")
    record_adapter()
    if "system1_action.output.html" in sys.modules:
        for name in _environment().list_templates(filter_func=_is_rendered_by_us):
            _environment().get_template(name)
    gc.freeze()


def _is_rendered_by_us(name):
    return name.endswith((".md.j2", ".html.j2")) and not name.startswith("init/")


def _become_the_command(output, *, arguments, folder, env, limits, prepare, cold):
    status = 1
    try:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.chdir(folder)
        os.environ.update(env)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for name, most in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
        if cold:
            os.execv(sys.executable, [sys.executable, "-m", "system1_action", *arguments])
        for name, keywords in prepare:
            pkgutil.resolve_name(name)(**keywords)
        sys.argv[1:] = arguments
        sys.modules["system1_action.__main__"].start()
    except SystemExit as leaving:
        status = leaving.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


if __name__ == "__main__":
    _serve(sys.argv[1:])
