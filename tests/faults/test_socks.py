"""A SOCKS proxy in ALL_PROXY is used, or named as the cause."""

import select
import socket
import threading
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from support.command import system1
from support.fake_github import FakeGitHub
from support.suites import corpus_flags, numbered_cases
from system1_action.github.client import Repository
from system1_action.github.errors import Unavailable


class Relay(BaseRequestHandler):
    """Leads to the server's `port` on loopback, whatever is asked for. With none, it hangs up."""

    def handle(self):
        client = self.request
        client.recv(256)
        if not self.server.port:
            return
        client.sendall(b"\x05\x00")
        self.server.asked.append(client.recv(256))
        with socket.create_connection(("127.0.0.1", self.server.port)) as target:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            other = {client: target, target: client}
            while chunk := (ready := select.select([*other], [], [])[0][0]).recv(2**16):
                other[ready].sendall(chunk)


@pytest.fixture
def socks(monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads, server.port, server.asked = True, None, []
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.lower(), raising=False)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{server.server_address[1]}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_github_is_reached_through_it(socks):
    with FakeGitHub() as github:
        name = github.add_repository("octo/app").name
        repo = Repository(name, token=github.token(), api_url=github.url, sleep=lambda _: None)
        with pytest.raises(Unavailable, match="ALL_PROXY"):
            assert repo.default_branch
        socks.port = int(github.url.split("/")[2].split(":")[1])
        assert repo.default_branch == "main" and socks.asked


def test_a_provider_is_reached_through_it(socks, provider, scratch):
    # Only the proxy is ever told this name. An address on loopback would pass it by.
    flags = ["--provider", "systemone", "--base-url", "http://model.invalid"]
    flags += corpus_flags(numbered_cases(1, labels=["block"]))
    assert "ALL_PROXY" in system1("run", *flags, "--output", "failed.json").stderr
    socks.port = int(provider.url.split("/")[2].split(":")[1])
    system1("run", *flags, "--output", "report.json")
    assert len(provider.requests) == 1 and b"model.invalid" in socks.asked[0]
