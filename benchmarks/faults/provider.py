"""A provider that misbehaves on a seeded schedule, and keeps its own log of what it answered."""

import random
import re
import socket
import struct
import time
import zlib
from email.utils import formatdate
from functools import cache

from benchmarks.faults.judge import Request

from support.billing import billed, input_usd
from support.fake_provider import KEY, REQUEST_ID_PREFIX, FakeProvider, Response
from support.suites import case_id

_GIGABYTE = 10**9
_MEGABYTE_OF_SPACES = b" " * 10**6


def key_for(part):
    """Each process has its own key, by which the log tells them apart."""
    return f"{KEY}-{part}"


def _case_in(seen):
    if not seen.path.endswith("/chat/completions"):
        return case_id(seen)
    return re.search(r"(\w+) CANARY case", seen.raw.decode())[1]


def _head(length):
    return f"HTTP/1.1 200 OK\r\nContent-Length: {length}\r\n\r\n".encode()


def _reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    # Detached, or the server would shut it down politely first.
    socket.close(connection.detach())


def _reset_in_the_body(connection):
    connection.sendall(_head(500) + b'{"answers":')
    _reset(connection)


def _drip_after(start):
    def drip(connection):
        connection.sendall(start)
        while True:
            connection.sendall(b" ")
            time.sleep(0.05)

    return drip


def _flood(connection):
    connection.sendall(_head(_GIGABYTE))
    for _ in range(_GIGABYTE // len(_MEGABYTE_OF_SPACES)):
        connection.sendall(_MEGABYTE_OF_SPACES)


@cache
def gzip_bomb():
    """900 MB of spaces, in few enough bytes to pass the limit on a response's size."""
    return zlib.compress(_MEGABYTE_OF_SPACES * 9, 9, wbits=31) * 100


FAULTS = {
    "503": lambda: Response(503, headers={"Retry-After": "0"}),
    "429 until a date": lambda: Response(429, headers={"Retry-After": formatdate(usegmt=True)}),
    "429 for a day": lambda: Response(429, headers={"Retry-After": "86400"}),
    "401": lambda: Response(401),
    "200 with no answer": lambda: Response(200),
    "reset": lambda: Response(take_over=_reset),
    "reset in the body": lambda: Response(take_over=_reset_in_the_body),
    "endless drip of the body": lambda: Response(take_over=_drip_after(_head(500_000))),
    "endless drip of a header": lambda: Response(take_over=_drip_after(b"HTTP/1.1 200 OK\r\nA: a")),
    "1 GB response": lambda: Response(take_over=_flood),
    "gzip bomb": lambda: Response(body=gzip_bomb(), headers={"Content-Encoding": "gzip"}),
}
REDIRECTS = {"302 to another host": 302, "307 to another host": 307}
_NOT_BILLED = ("503", "429", "401", "302", "307")


class FaultyProvider(FakeProvider):
    def __init__(self, seed):
        super().__init__(self._script)
        self.seed = seed
        self.faults = {}
        """By the number of the request."""
        self.echoes_as_model = True
        self.habit, self.habit_from = "honest", 1
        """How it reports usage, from the request of that number on."""
        self.log = []
        self.part = None
        """Which process is asking, where its key does not tell."""
        self.on_request = lambda part: None
        self._elsewhere = FakeProvider()

    def __enter__(self):
        self._elsewhere.__enter__()
        return super().__enter__()

    def __exit__(self, *exception):
        self._elsewhere.__exit__(*exception)
        super().__exit__(*exception)

    @property
    def sent_elsewhere(self):
        """What the host that the redirects name has been told."""
        return str(self._elsewhere.requests)

    def _script(self, seen):
        rng = random.Random(f"{self.seed}/{seen.number}")
        key = seen.headers["authorization"].removeprefix("Bearer ")
        part = self.part or int(key.rpartition("-")[2])
        fault = self.faults.get(seen.number)
        # No two answers are alike, so that each can be looked for in the files.
        answer = None if fault else rng.choice([0.125, 0.875]) + seen.number / 2**14
        habit = self.habit if seen.number >= self.habit_from else "honest"
        if fault:
            usd, is_oversized = 0.0 if fault.startswith(_NOT_BILLED) else input_usd(seen), False
        else:
            reply = billed(self, seen, answer, habit)
            body, usd, is_oversized = reply.body, reply.usd, reply.is_oversized
        self.log.append(
            Request(seen.number, part, _case_in(seen), answer, fault, usd, is_oversized)
        )
        self.on_request(part)
        time.sleep(rng.uniform(0, 0.004))
        if fault in REDIRECTS:
            return Response(REDIRECTS[fault], headers={"Location": self._elsewhere.url + seen.path})
        if fault:
            return FAULTS[fault]()
        echoes = [f"{REQUEST_ID_PREFIX}{seen.number:06}", key] if self.echoes_as_model else []
        return Response(body=body | {"model": rng.choice([*echoes, *[body["model"]] * 20])})
