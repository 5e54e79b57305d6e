"""A loopback provider that costs as little as it can, so that clients are what is measured."""

import asyncio
import json
import multiprocessing
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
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


@contextmanager
def provider(latency: float = 0.0) -> Iterator[Provider]:
    listener = socket.create_server(("127.0.0.1", 0), backlog=512)
    processes = multiprocessing.get_context("fork")
    counters = processes.RawArray("d", 3)
    server = processes.Process(target=lambda: asyncio.run(_serve(listener, latency, counters)))
    server.start()
    try:
        yield Provider(f"http://127.0.0.1:{listener.getsockname()[1]}", counters)
    finally:
        server.kill()
        listener.close()


async def _serve(listener: socket.socket, latency: float, counters: Any) -> None:
    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                length = int(head.partition(b"content-length:")[2].split()[0])
                body = await reader.readexactly(length)
                counters[0] += 1
                counters[1] = counters[1] or time.monotonic()
                if latency:
                    await asyncio.sleep(latency)
                counters[2] = time.monotonic()
                writer.write(_response(body))
        writer.close()

    await (await asyncio.start_server(converse, sock=listener)).serve_forever()


def _response(request: bytes) -> bytes:
    probability = zlib.crc32(request) % 10_000 / 10_000
    names = json.loads(request)["questions"]
    answers = {name: {"type": "noul", "noul": probability} for name in names}
    usage = {"input_tokens": 150, "output_tokens": 0}
    body = json.dumps({"model": "jev-1.0.0", "answers": answers, "usage": usage}).encode()
    head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n"
    return head % len(body) + body
