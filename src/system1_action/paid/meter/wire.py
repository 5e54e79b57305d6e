"""One HTTP exchange, bounded in time and size. No retries and no redirects.

It uses httpcore, the layer below httpx, which keeps no cookies, reads no redirect, unpacks nothing
and takes less time.
"""

import socket
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import httpcore
import httpx
from socksio import SOCKSError

from system1_action.core.errors import Refusal
from system1_action.core.stop import POLL_SECONDS
from system1_action.core.vocabulary import ErrorKind
from system1_action.paid.meter.connecting import BEFORE_SENDING, Route, fault_of_error
from system1_action.paid.meter.wire_result import WireResult
from system1_action.providers.contract import Transport
from system1_action.providers.endpoint import Endpoint

MAX_RESPONSE_BYTES = 1_000_000
_BROKEN = (httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException)


class _Line:
    """One connection, whose socket is known so that a response that drips can be cut."""

    def __init__(self, route: Route, timeout: float) -> None:
        self.deadline: float | None = None
        self._route = route
        self._phase_timeouts = httpx.Timeout(timeout).as_dict()
        self._connection = route.new_connection()
        self._socket: socket.socket | None = None

    def post(self, body: bytes, headers: dict[str, str]) -> httpcore.Response:
        """Sends the request, on a new connection if the last one is over."""
        extensions: dict[str, Any] = {"timeout": self._phase_timeouts}
        if not self._connection.is_available() or self._connection.has_expired():
            self._connection.close()
            self._connection = self._route.new_connection()
            extensions["trace"] = self._note_socket
        request = httpcore.Request(
            b"POST",
            self._route.url,
            headers=[*headers.items()],
            content=body,
            extensions=extensions,
        )
        return self._connection.handle_request(request)

    def cut(self) -> None:
        if self._socket is not None:
            with suppress(OSError):
                # Not SSLSocket's own method, which is unsafe while another thread reads.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        self._connection.close()

    def _note_socket(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")


class Wire:
    def __init__(
        self, endpoint: Endpoint, *, timeout: float, transport: Transport | None = None
    ) -> None:
        self._host = endpoint.url.netloc.decode()
        self._timeout = timeout
        self._transport = transport
        self._lines: list[_Line] = []
        self._idle: SimpleQueue[_Line] = SimpleQueue()
        self._is_closed = False
        try:
            self._route = Route(endpoint)
            self._idle.put(self._new_line())
        except (OSError, ValueError, ImportError, httpx.InvalidURL) as error:
            raise Refusal(
                f"The HTTP client cannot start ({type(error).__name__}). Check SSL_CERT_FILE, "
                "SSL_CERT_DIR, HTTPS_PROXY, HTTP_PROXY and ALL_PROXY."
            ) from None
        threading.Thread(target=self._cut_overdue_lines, daemon=True).start()

    def post(self, body: bytes, headers: dict[str, str]) -> WireResult:
        try:
            line = self._idle.get_nowait()
        except Empty:
            line = self._new_line()
        line.deadline = time.monotonic() + self._timeout
        try:
            return _read(self._send(line, body, headers))
        except (*_BROKEN, httpcore.ProxyError, OSError, SOCKSError) as error:
            has_timed_out = isinstance(error, httpcore.TimeoutException)
            is_late = has_timed_out or time.monotonic() >= line.deadline
            return WireResult(
                error_kind="timeout" if is_late else "connection",
                fault=fault_of_error(error, has_proxy=self._route.has_proxy),
                was_connected=not isinstance(error, BEFORE_SENDING),
            )
        finally:
            line.deadline = None
            self._idle.put(line)

    def close(self) -> None:
        self._is_closed = True
        for line in self._lines:
            line.cut()
            if line.deadline is None:
                line.close()

    def _send(self, line: _Line, body: bytes, headers: dict[str, str]) -> httpcore.Response:
        if self._transport:
            status, content = self._transport(body)
            return httpcore.Response(status, content=content)
        return line.post(body, {"Host": self._host, **headers, "Content-Length": str(len(body))})

    def _new_line(self) -> _Line:
        self._lines.append(line := _Line(self._route, self._timeout))
        return line

    def _cut_overdue_lines(self) -> None:
        while not self._is_closed:
            time.sleep(POLL_SECONDS)
            for line in self._lines:
                if (deadline := line.deadline) is not None and time.monotonic() >= deadline:
                    line.cut()


def _read(response: httpcore.Response) -> WireResult:
    """The response with its body, which for an error's status may be cut short."""
    content = bytearray()
    error_kind: ErrorKind | None = None
    try:
        # Raw bytes: nothing compressed was asked for, so a gzip bomb is never unpacked.
        for chunk in response.iter_stream():
            content += chunk
            if len(content) > MAX_RESPONSE_BYTES:
                error_kind, content = "response_too_large", bytearray()
                break
    except _BROKEN:
        if httpx.codes.is_success(response.status):
            raise
    finally:
        response.close()
    return WireResult(
        status=response.status,
        headers=httpx.Headers(response.headers),
        body=bytes(content),
        error_kind=error_kind,
    )
