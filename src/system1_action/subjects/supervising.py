"""The program behind `Supervisor`. It starts one process at a time, and ends all that it leaves.

It is run as a script, and imports only the standard library. Its first argument is its socket,
which closes however the run ends. A second argument names a folder to remove then.
"""

# Importing pathlib would slow each start.
# ruff: noqa: PTH123, PTH208

import ctypes
import fcntl
import marshal
import os
import select
import signal
import socket
import sys
import time

_ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER
_MAX_FILES = 16


def send(channel: socket.socket, message: object, files: tuple[int, ...] = ()) -> None:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    socket.send_fds(channel, [len(body).to_bytes(4)], files)
    channel.sendall(body)


def receive(channel: socket.socket) -> tuple[tuple, list[int]]:  # type: ignore[type-arg]
    """The next message and the open files that came with it. Raises EOFError after the last."""
    size, files, _, _ = socket.recv_fds(channel, 4, _MAX_FILES)
    body, wanted = b"", int.from_bytes(size)
    while len(body) < wanted and (more := channel.recv(wanted - len(body))):
        body += more
    return marshal.loads(body), files


def _serve(channel: socket.socket) -> None:
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    events = select.poll()
    events.register(channel, select.POLLIN)
    events.register(woken, select.POLLIN)
    leader = 0
    try:
        while True:
            if woken.fileno() in dict(events.poll()):
                woken.recv(4096)
                for process, status in _reap().items():
                    if process == leader:
                        send(channel, ("ended", os.waitstatus_to_exitcode(status)))
                continue
            (order, *details), files = receive(channel)
            if order == "stop":
                _end_all(leader)
                leader = 0
                send(channel, ("stopped",))
                continue
            try:
                leader = _start(files, *details)
            except (OSError, ValueError) as error:
                send(channel, ("failed", str(error)))
            else:
                send(channel, ("started", leader))
    except (EOFError, OSError):
        _end_all(leader)


def _start(
    files: list[int], words: list[str], folder: str, variables: dict[str, str], numbers: list[int]
) -> int:
    # Out of the way of the numbers that they are to get.
    moved = [fcntl.fcntl(file, fcntl.F_DUPFD_CLOEXEC, 4 * _MAX_FILES) for file in files]
    for file in files:
        os.close(file)
    try:
        os.chdir(folder)
        os.environ["PATH"] = variables.get("PATH", os.defpath)
        actions = [(os.POSIX_SPAWN_DUP2, *pair) for pair in zip(moved, numbers, strict=True)]
        ignored = (signal.SIGPIPE, signal.SIGXFSZ)  # By Python, and else by what it starts.
        return os.posix_spawnp(
            words[0], words, variables, file_actions=actions, setpgroup=0, setsigdef=ignored
        )
    finally:
        for file in moved:
            os.close(file)


def _reap() -> dict[int, int]:
    """The status of each child that has ended."""
    ended = {}
    try:
        while (found := os.waitpid(-1, os.WNOHANG))[0]:
            ended[found[0]] = found[1]
    except ChildProcessError:
        pass
    return ended


def _end_all(leader: int) -> None:
    """Kills the leader's group, then each orphan that came to us, until no child is left."""
    if leader:
        _kill(-leader)
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for child in _children():
                    _kill(child)
                time.sleep(0.001)
    except ChildProcessError:
        pass


def _children() -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as file:
                parent = file.read().rpartition(b")")[2].split()[1]
        except (OSError, IndexError):
            continue
        if int(parent) == os.getpid():
            found.append(int(name))
    return found


def _kill(target: int) -> None:
    try:  # noqa: SIM105  (importing contextlib would slow each start)
        os.kill(target, signal.SIGKILL)
    except OSError:
        pass


def _remove(folder: str) -> None:
    import shutil

    for _ in range(50):  # Other supervisors may still be ending what writes there.
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(*map(ctypes.c_long, (_ADOPT_ORPHANS, 1, 0, 0, 0)))
    os.set_inheritable(int(sys.argv[1]), False)
    _serve(socket.socket(fileno=int(sys.argv[1])))
    for unwanted in sys.argv[2:]:
        _remove(unwanted)
    os._exit(0)
