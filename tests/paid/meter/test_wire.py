"""Providers that misbehave below HTTP."""

import gzip
import socket
import struct
import time

import pytest

from support.command import read, run
from support.fake_provider import FakeProvider, Response
from support.suites import corpus_flags, numbered_cases

OPEN_ENDED = b"HTTP/1.1 200 OK\r\nContent-Length: 1000000000\r\n\r\n"


def drip(head):
    def take_over(connection):
        connection.sendall(head)
        for _ in range(3000):
            connection.sendall(b"a")
            time.sleep(0.02)

    return take_over


def flood(connection):
    connection.sendall(OPEN_ENDED)
    for _ in range(1000):
        connection.sendall(b" " * 1_000_000)


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (Response(take_over=drip(OPEN_ENDED)), "timeout"),
        (Response(take_over=drip(b"HTTP/1.1 200 OK\r\nX-Slow: ")), "timeout"),
        (Response(take_over=lambda connection: connection.recv(1)), "timeout"),
        (Response(take_over=flood), "response_too_large"),
        (Response(take_over=reset), "connection"),
        (
            Response(take_over=lambda connection: connection.sendall(b"not http\r\n\r\n")),
            "connection",
        ),
        (
            Response(200, gzip.compress(b" " * 20_000_000), {"Content-Encoding": "gzip"}),
            "invalid_response",
        ),
        (Response(302, headers={"Location": "http://[broken"}), "redirect"),
        (Response(200, {"answers": {}}), "invalid_response"),
    ],
)
def test_one_bad_exchange_fails_its_case_closed_and_spares_the_next(provider, response, kind):
    provider.script = lambda seen: response if seen.number == 2 else 0.1
    flags = corpus_flags(numbered_cases(3, labels=["block"]))
    result = run(provider, *flags, "--timeout", 1 if kind == "timeout" else 60)

    first, bad, last = read()["records"]
    assert (bad["status"], bad["predicted"], bad["probability"]) == ("failed", "block", None)
    assert bad["error_kind"] == kind
    assert (first["status"], last["status"], result.exit_code) == ("ok", "ok", 1)
    assert len(provider.requests) == 3


def test_a_proxy_never_sees_a_request_to_loopback(provider, monkeypatch):
    with FakeProvider() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert run(provider).exit_code == 0
    assert proxy.requests == []
