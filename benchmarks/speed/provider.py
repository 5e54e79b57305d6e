"""A loopback provider that costs as little as it can, so that clients are what is measured."""

import asyncio
import json
import multiprocessing
import selectors
import socket
import ssl
import subprocess
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Provider:
    url: str
    counters: Any
    """Requests, the time of the first, and the time of the last answer."""

    def take_counts(self) -> tuple[int, float]:
        """Requests since the last call, and the seconds from the first to the last answer."""
        requests, first, last = self.counters
        self.counters[:] = (0, 0, 0)
        return int(requests), last - first


def tls_for(folder: Path, public_authorities: Path) -> ssl.SSLContext:
    """The server's context. Clients trust `folder`/trusted.pem, as long as a real store."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subprocess.run(
        [
            *("openssl", "req", "-x509", "-nodes", "-days", "1", "-subj", "/CN=loopback"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"),
            *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
        ],
        check=True,
        capture_output=True,
    )
    (folder / "trusted.pem").write_text(public_authorities.read_text() + certificate.read_text())
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context


@contextmanager
def provider(latency: float = 0.0, tls: ssl.SSLContext | None = None) -> Iterator[Provider]:
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    processes = multiprocessing.get_context("fork")
    counters = processes.RawArray("d", 3)

    def serve() -> None:
        # Unlike epoll, select does not round a wait up to whole milliseconds.
        loop = asyncio.SelectorEventLoop(selectors.SelectSelector())
        loop.run_until_complete(_serve(listener, latency, counters, tls))

    server = processes.Process(target=serve)
    server.start()
    try:
        yield Provider(
            f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}", counters
        )
    finally:
        server.kill()
        listener.close()


async def _serve(
    listener: socket.socket, latency: float, counters: Any, tls: ssl.SSLContext | None
) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # asyncio leaves this unset on a socket that it did not make.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(head.partition(b"content-length:")[2].split()[0])
                body = await reader.readexactly(length)
                arrived, response = time.monotonic(), _response(body)
                counters[0] += 1
                counters[1] = counters[1] or arrived
                if latency:
                    await asyncio.sleep(arrived + latency - time.monotonic())
                counters[2] = time.monotonic()
                writer.write(response)
        writer.close()

    await (await asyncio.start_server(converse, sock=listener, ssl=tls)).serve_forever()


def _response(request: bytes) -> bytes:
    probability = zlib.crc32(request) % 10_000 / 10_000
    names = json.loads(request)["questions"]
    answers = {name: {"type": "noul", "noul": probability} for name in names}
    usage = {"input_tokens": 150, "output_tokens": 0}
    body = json.dumps({"model": "jev-1.0.0", "answers": answers, "usage": usage}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body
