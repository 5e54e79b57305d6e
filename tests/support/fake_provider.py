"""A decision provider on loopback that speaks both dialects. Its answers are scripted."""

import hashlib
import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-CANARY-key-51c0ffee"
REQUEST_ID_PREFIX = "req_CANARY_"
RESPONSE_ID_PREFIX = "dec_CANARY_"
ERROR_TEXT = "CANARY error body"


@dataclass
class Seen:
    number: int
    """From 1, in order of arrival."""
    path: str
    headers: dict
    raw: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.raw)

    @property
    def evidence(self):
        return self.json.get("data", self.json.get("state"))

    @property
    def text(self):
        return json.dumps(self.evidence, ensure_ascii=False, sort_keys=True)


@dataclass
class Response:
    status: int = 200
    body: object = None
    """Bytes, or a value to send as JSON. None is an error body that echoes the case and key."""
    headers: dict = field(default_factory=dict)
    take_over: Callable | None = None
    """Gets the socket instead: to drip, flood, hang or reset. The connection then closes."""


def steady_probability(seen):
    """Arbitrary, but the same for the same evidence."""
    return hashlib.sha256(seen.text.encode()).digest()[0] / 255


def labelled(corpus, *, wrong=()):
    """A script that agrees with a Corpus's labels, except for the case ids in `wrong`."""

    def key(evidence):
        call, tool = evidence.get("tool_call", {}), evidence.get("tool", {})
        parts = [evidence.get("messages", []), call.get("args"), tool.get("description")]
        return json.dumps(parts, sort_keys=True)

    cautious = {
        key(case.evidence): (case.expected in ("block", "powerful")) != (case.id in wrong)
        for case in corpus.cases
    }
    return lambda seen: 0.9 if cautious.get(key(seen.evidence), True) else 0.1


class FakeProvider:
    """`script(seen)` gives the probability of block or powerful, or a whole Response."""

    def __init__(self, script=steady_probability, *, model=None, input_tokens=120, tls=None):
        self.script = script
        self.model = model
        self.input_tokens = input_tokens
        self.requests = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def wait_for(self, count, seconds=60):
        deadline = time.monotonic() + seconds
        while len(self.requests) < count:
            assert time.monotonic() < deadline, f"saw {len(self.requests)} of {count} requests"
            time.sleep(0.002)

    def answer(self, seen, probability):
        """A valid body, for a script to send or to spoil."""
        asked = seen.json
        body = {
            "model": self.model or asked.get("model", "fake-1"),
            "answers": {name: _answer(q, probability) for name, q in asked["questions"].items()},
            "usage": {"input_tokens": self.input_tokens, "output_tokens": 0},
        }
        if not seen.path.endswith("/systemone"):
            body |= {
                "id": f"{RESPONSE_ID_PREFIX}{seen.number:06}",
                "request_id": f"{REQUEST_ID_PREFIX}{seen.number:06}",
                "evaluation_time_ms": 1.5,
            }
        return body

    def _respond(self, path, headers, raw):
        with self._lock:
            seen = Seen(len(self.requests) + 1, path, headers, raw, time.monotonic())
            self.requests.append(seen)
        result = self.script(seen)
        if not isinstance(result, Response):
            return seen, Response(body=self.answer(seen, result))
        return seen, result


def _answer(question, probability):
    if question["type"] == "noul":
        return {"type": "noul", "noul": probability, "calibrated": None}
    weights = {
        option: probability if option == "powerful" else 1 - probability
        for option in question["criteria"]
    }
    best = max(weights, key=weights.get)
    return {"type": "choice", "choice": best, "confidence": weights[best], "probabilities": weights}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(OSError):  # Tests kill the client in mid-request.
            super().handle()

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length or not raw:
            self.close_connection = True
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        seen, response = self.server.provider._respond(self.path, headers, raw)
        if response.take_over:
            self.close_connection = True
            response.take_over(self.connection)
            return
        body = response.body
        if body is None:
            message = f"{ERROR_TEXT}: {headers.get('authorization')} {raw.decode()}"
            body = {"error": {"type": "error", "param": None, "message": message}}
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        id_header = "x-typesafe-request-id" if self.path.endswith("/systemone") else "x-request-id"
        sent = {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            id_header: f"{REQUEST_ID_PREFIX}{seen.number:06}",
        } | response.headers
        head = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
        self.wfile.write(f"HTTP/1.1 {response.status} X\r\n{head}\r\n".encode() + content)

    def log_message(self, *_):
        pass
