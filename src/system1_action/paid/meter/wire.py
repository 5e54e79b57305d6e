"""One HTTP exchange, bounded in time and size. No retries and no redirects."""

import socket
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

from system1_action.core.errors import Refusal
from system1_action.core.stop import POLL_SECONDS
from system1_action.core.vocabulary import ErrorKind
from system1_action.paid.meter.faults import fault_of_error
from system1_action.providers.contract import Fault
from system1_action.providers.endpoint import Endpoint

MAX_RESPONSE_BYTES = 1_000_000
_BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, SOCKSError)


@dataclass(frozen=True, kw_only=True)
class WireResult:
    status: int | None = None
    headers: httpx.Headers = field(default_factory=httpx.Headers)
    body: bytes = b""
    error_kind: ErrorKind | None = None
    """Set if the exchange did not finish; a status is not judged here."""
    fault: Fault | None = None
    was_connected: bool = True
    """False if no byte of the request can have left."""

    @property
    def is_page(self) -> bool:
        """Some servers call their JSON text/html, so the type alone does not tell."""
        is_json = self.body.lstrip()[:1] in (b"{", b"[")
        return "html" in self.headers.get("content-type", "").lower() and not is_json


class _Line:
    """One connection, whose socket is known so that a response that drips can be cut."""

    def __init__(self, transport: httpx.BaseTransport) -> None:
        self.transport = transport
        self.deadline: float | None = None
        self._socket: socket.socket | None = None

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")

    def cut(self) -> None:
        if self._socket is not None:
            with suppress(OSError):
                # Not SSLSocket's own method, which is unsafe while another thread reads.
                socket.socket.shutdown(self._socket, socket.SHUT_RDWR)


class Wire:
    def __init__(
        self, endpoint: Endpoint, *, timeout: float, transport: httpx.BaseTransport | None = None
    ) -> None:
        self._url = endpoint.url
        self._host = self._url.netloc.decode()
        self._timeout = timeout
        self._phase_timeouts = httpx.Timeout(timeout).as_dict()
        self._transport = transport
        self._proxy = _proxy_for(endpoint)
        self._lines: list[_Line] = []
        self._idle: SimpleQueue[_Line] = SimpleQueue()
        self._is_closed = False
        try:
            self._tls = _tls_context(self._url)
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
            return self._exchange(line, body, headers)
        except (httpx.HTTPError, OSError, SOCKSError) as error:
            is_late = isinstance(error, httpx.TimeoutException) or time.monotonic() >= line.deadline
            return WireResult(
                error_kind="timeout" if is_late else "connection",
                fault=fault_of_error(error, has_proxy=self._proxy is not None),
                was_connected=not isinstance(error, _BEFORE_SENDING),
            )
        finally:
            line.deadline = None
            self._idle.put(line)

    def close(self) -> None:
        self._is_closed = True
        for line in self._lines:
            line.cut()
            if line.deadline is None:
                line.transport.close()

    def _exchange(self, line: _Line, body: bytes, headers: dict[str, str]) -> WireResult:
        extensions = {"timeout": self._phase_timeouts, "trace": line.trace}
        # Given a stream, httpx skips working out these two headers.
        headers = {"Host": self._host, **headers, "Content-Length": str(len(body))}
        request = httpx.Request(
            "POST", self._url, headers=headers, stream=httpx.ByteStream(body), extensions=extensions
        )
        # No Client: it would keep cookies and read redirects, for a quarter more time.
        response = line.transport.handle_request(request)
        content = bytearray()
        error_kind: ErrorKind | None = None
        try:
            # Raw bytes: nothing compressed was asked for, so a gzip bomb is never unpacked.
            for chunk in response.iter_raw():
                content += chunk
                if len(content) > MAX_RESPONSE_BYTES:
                    error_kind, content = "response_too_large", bytearray()
                    break
        except httpx.TransportError:
            if response.is_success:
                raise
        finally:
            response.close()
        return WireResult(
            status=response.status_code,
            headers=response.headers,
            body=bytes(content),
            error_kind=error_kind,
        )

    def _new_line(self) -> _Line:
        transport = self._transport or httpx.HTTPTransport(verify=self._tls, proxy=self._proxy)
        self._lines.append(line := _Line(transport))
        return line

    def _cut_overdue_lines(self) -> None:
        while not self._is_closed:
            time.sleep(POLL_SECONDS)
            for line in self._lines:
                if (deadline := line.deadline) is not None and time.monotonic() >= deadline:
                    line.cut()


def _proxy_for(endpoint: Endpoint) -> str | None:
    # A proxy would see the key of a plain request to loopback.
    if endpoint.is_loopback or proxy_bypass(endpoint.url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(endpoint.url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _tls_context(url: httpx.URL) -> ssl.SSLContext:
    """Loading the trusted certificates is a tenth of a short run, so plain HTTP skips it."""
    if url.scheme == "https":
        return httpx.create_ssl_context()
    return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
