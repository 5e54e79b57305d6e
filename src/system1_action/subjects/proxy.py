"""One child's loopback address, which leads to the meter."""

import json
import secrets
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any

from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.endpoint import Endpoint
from system1_action.subjects.case_requests import CaseRequests
from system1_action.subjects.chat import CHAT_PATHS, Chat
from system1_action.subjects.translation import DIALECT_OF_PATH, Translation

PATHS = (*DIALECT_OF_PATH, *CHAT_PATHS)
MAX_BODY_BYTES = 16_000_000
# For failures that have no error status of their own. Any other is a 400, which nobody retries.
_STATUS_OF_KIND: dict[ErrorKind, int] = {"timeout": 504, "connection": 502}


class Proxy(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, endpoint: Endpoint, note: Callable[[str], None], most_requests: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = endpoint
        self.note = note
        self.most_requests = most_requests
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.token = f"throwaway-{secrets.token_hex(16)}"
        self.case_requests: CaseRequests | None = None
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Notes a broken request in the log.

        The default prints a traceback, which may be public.
        """
        self.note("a request to the proxy broke off")

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    timeout = 30
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self._case_requests = self.server.case_requests
        super().handle()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return self._refuse(411, "send the body with a Content-Length")
        if int(length) > MAX_BODY_BYTES:
            return self._refuse(413, "the request is too large", "context_too_large")
        content = self.rfile.read(int(length))
        if self.command != "POST" or self.path not in PATHS:
            return self._refuse(404, f"only POST to {', '.join(PATHS)} is served")
        presented = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(presented, f"Bearer {self.server.token}".encode()):
            return self._refuse(401, "send the context's token as the key")
        if self._case_requests is None:
            return self._refuse(400, "a request is served only while a case is being decided")
        return self._forward(content, self._case_requests)

    do_GET = do_PUT = do_PATCH = do_DELETE = do_POST

    def _forward(self, content: bytes, case_requests: CaseRequests) -> None:
        endpoint, reverse = self.server.endpoint, case_requests.reverse_options
        asked: Chat | Translation
        if not endpoint.provider.has_model:
            return self._refuse(400, "the provider is `none`: choose one that has a model")
        try:
            if spoken := DIALECT_OF_PATH.get(self.path):
                asked = Translation(content, spoken, endpoint, reverse_options=reverse)
            else:
                asked = Chat(content, endpoint, most_requests=self.server.most_requests)
        except ValueError as error:
            return self._refuse(400, f"not a plain request: {error}")
        count = asked.count if isinstance(asked, Chat) else 1
        exchanges = case_requests.serve(asked.body, asked.questions, count, self._is_listening)
        if kind := (last := exchanges[-1]).error_kind:
            status = last.http_status or 0
            status = status if status >= 400 else _STATUS_OF_KIND.get(kind, 400)
            return self._fail(status, kind, kind, last.retry_after)
        if isinstance(asked, Translation):
            return self._respond(200, asked.reply(last))
        return self._respond(200, (asked.events if asked.is_stream else asked.reply)(exchanges))

    def _is_listening(self) -> bool:
        """Whether the client still waits.

        A client whose own timeout has passed has closed the connection.
        """
        self.connection.setblocking(False)
        try:
            return bool(self.connection.recv(1, socket.MSG_PEEK))
        except OSError as error:
            return isinstance(error, BlockingIOError)
        finally:
            self.connection.settimeout(self.timeout)

    def _refuse(self, status: int, why: str, kind: ErrorKind = "subject_error") -> None:
        self.server.note(f"refused a request: {why}")
        if self._case_requests:
            self._case_requests.refuse(kind)
        self._fail(status, kind, why)

    def _fail(self, status: int, kind: ErrorKind, why: str, wait: float | None = None) -> None:
        """Sends an error that the clients of both decision APIs can read."""
        error = {"type": kind, "param": None, "message": why}
        detail = {"error_type": kind, "message": why}
        self._respond(status, {"error": error, "detail": detail}, wait)

    def _respond(self, status: int, body: object, retry_after: float | None = None) -> None:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        kind = "text/event-stream" if isinstance(body, bytes) else "application/json"
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(content)))
        if retry_after is not None:
            self.send_header("Retry-After", f"{retry_after:g}")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, since our own output may be public."""
