"""One child's loopback address. All that arrives belongs to the case that the child is on."""

import json
import secrets
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.endpoint import Endpoint
from system1_action.subjects.traffic import Traffic
from system1_action.subjects.translation import (
    DIALECT_OF_PATH,
    translate_reply,
    translate_request,
)

MAX_BODY_BYTES = 16_000_000
# For failures that have no error status of their own. Any other is a 400, which nobody retries.
_STATUS_OF_KIND: dict[ErrorKind, int] = {"timeout": 504, "connection": 502}


class Proxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, endpoint: Endpoint, note: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = endpoint
        self.note = note
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.token = f"throwaway-{secrets.token_hex(16)}"
        self.traffic: Traffic | None = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The default prints a traceback, and our own output may be public."""
        self.note("a request to the proxy broke off")

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    timeout = 30
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._traffic = self.server.traffic
        super().handle()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return self._refuse(411, "send the body with a Content-Length")
        if int(length) > MAX_BODY_BYTES:
            return self._refuse(413, "the request is too large", "context_too_large")
        content = self.rfile.read(int(length))
        if self.command != "POST" or self.path not in DIALECT_OF_PATH:
            return self._refuse(404, f"only POST to {', '.join(DIALECT_OF_PATH)} is served")
        presented = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(presented, f"Bearer {self.server.token}".encode()):
            return self._refuse(401, "send the context's token as the key")
        if self._traffic is None:
            return self._refuse(400, "a request is served only while a case is being decided")
        return self._forward(content, self._traffic)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _forward(self, content: bytes, traffic: Traffic) -> None:
        try:
            request = translate_request(
                content,
                DIALECT_OF_PATH[self.path],
                self.server.endpoint,
                reverse_options=traffic.reverse_options,
            )
        except ValueError as error:
            return self._refuse(400, f"not a plain decision request: {error}")
        exchange = traffic.send(request.body, request.questions)
        if (kind := exchange.error_kind) is None:
            return self._respond(200, translate_reply(request, exchange))
        status = exchange.http_status or 0
        status = status if status >= 400 else _STATUS_OF_KIND.get(kind, 400)
        return self._respond(status, _error(kind, kind), exchange.retry_after)

    def _refuse(self, status: int, why: str, kind: ErrorKind = "subject_error") -> None:
        self.server.note(f"refused a request: {why}")
        if self._traffic:
            self._traffic.refuse(kind)
        self._respond(status, _error(kind, why))

    def _respond(self, status: int, body: object, retry_after: float | None = None) -> None:
        content = json.dumps(body).encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", f"{retry_after:g}")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Silent, as above."""


def _error(kind: ErrorKind, message: str) -> dict[str, Any]:
    """In both dialects' shapes."""
    return {
        "error": {"type": kind, "param": None, "message": message},
        "detail": {"error_type": kind, "message": message},
    }
