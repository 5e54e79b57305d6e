"""The kernel's limits, with no audit hook in front of them."""

import signal
import socket
import subprocess
import sys
from functools import partial

import pytest

from system1_action.subjects.confinement import landlock_version, start_with_read_only

pytestmark = pytest.mark.skipif(landlock_version() < 4, reason="needs Landlock, as of Linux 6.7")


@pytest.fixture
def project(tmp_path):
    for name in ("project/cache", "beside"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "project/kept").write_text("whole")
    (tmp_path / "link").symlink_to("project")
    return tmp_path / "project"


def test_a_child_cannot_change_a_read_only_folder_and_its_parent_still_can(project):
    script = """
    rm kept; echo x > kept; echo x >> ../link/kept; truncate -s 0 kept; mv kept ../beside; mkdir new
    ln kept ../beside/hard && echo x > ../beside/hard
    cat kept > ../beside/copy; mv ../beside/copy cache; echo x > /dev/null && echo done
    """
    start = partial(subprocess.run, script, shell=True, cwd=project, capture_output=True)
    assert start_with_read_only([project], start, but=[project / "cache"]).stdout == b"done\n"
    assert sorted(path.name for path in project.iterdir()) == ["cache", "kept"]
    assert (project / "kept").read_text() == (project / "cache/copy").read_text() == "whole"
    (project / "kept").unlink()


def test_a_confined_process_keeps_threads_its_folder_and_its_port(project):
    source = """
import os, socket, sys, threading
from system1_action.subjects.confinement import confine_process
granted, other = map(int, sys.argv[1:])
confine_process(["cache"], [granted], may_start=False, any_socket=False)
def attempt(work):
    try:
        work()
        print("done", flush=True)
    except PermissionError:
        print("denied", flush=True)
for work in (
    lambda: open("cache/new", "w"),
    lambda: socket.create_connection(("127.0.0.1", granted)),
    socket.socketpair,
    lambda: os.remove("kept"),
    lambda: socket.create_connection(("127.0.0.1", other)),
    lambda: socket.socket(type=socket.SOCK_DGRAM),
    lambda: socket.socket(socket.AF_UNIX),
):
    thread = threading.Thread(target=attempt, args=[work])
    thread.start()
    thread.join()
os.system("echo started")
"""
    listen = partial(socket.create_server, ("127.0.0.1", 0))
    with listen() as granted, listen() as other:
        ports = [str(server.getsockname()[1]) for server in (granted, other)]
        command = [sys.executable, "-c", source, *ports]
        ended = subprocess.run(command, cwd=project, capture_output=True, text=True)
    assert ended.stdout.split() == ["done"] * 3 + ["denied"] * 4, ended.stderr
    assert ended.returncode == -signal.SIGSYS
