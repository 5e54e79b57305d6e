"""Where a subject may connect: to the meter, and to what it declares."""

import os
import socket
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import Any

from system1_action.subjects.child.restraint.attempts import Attempts
from system1_action.subjects.child.restraint.needs import Address

_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")


class Network:
    def __init__(self, meter: Address, providers: Iterable[Address], attempts: Attempts) -> None:
        self._providers = {*providers}
        self._attempts = attempts
        self._allowed = {meter}
        self.is_sealed = False
        self._has_declared = False
        socket.getaddrinfo = self._learning(socket.getaddrinfo)

    @property
    def ports(self) -> set[int] | None:
        """The TCP ports that it may reach. None for any."""
        ports = {port for host, port in self._allowed if not host.startswith("/")}
        return None if None in ports else {port for port in ports if port}

    def declare(self, declared: list[Address]) -> None:
        self._allowed |= {*declared}
        self._has_declared = bool(declared)
        for host, port in declared:  # A connection that is open already has only a number.
            if not host.startswith("/"):
                with suppress(OSError):
                    socket.getaddrinfo(host, port)

    def allows(self, address: Any) -> bool:
        host, port = _host_and_port(address)
        return bool({(host, port), (host, None)} & self._allowed)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _LOOKUPS and arguments[0]:
            address = _host_and_port((*arguments, None))
            own = {socket.gethostname().lower(), "localhost", *(host for host, _ in self._allowed)}
            self._check(address, is_allowed=address[0] in own)
        elif event in _SENDS and arguments[1] is not None:
            self._check(_host_and_port(arguments[1]), is_allowed=self.allows(arguments[1]))
        elif event == "socket.__new__" and self.is_sealed and not self._has_declared:
            self._check_kind(*arguments[1:3])

    def _check(self, address: Address, *, is_allowed: bool) -> None:
        if address in self._providers:  # It would spend past the budget, so nothing allows it.
            self._attempts.refuse("call the provider directly: use the context's http_client")
        if self.is_sealed and not is_allowed:
            self._attempts.refuse(f"connect to {described(address)}")

    def _check_kind(self, family: int, kind: int) -> None:
        """Refuses a new socket that is not TCP. The kernel would refuse it too, but tell nobody."""
        # The event does not say whether it only wraps a socket that exists, such as half of a pair.
        is_new = sys._getframe(3).f_locals.get("fileno") is None
        is_tcp = family in (socket.AF_INET, socket.AF_INET6) and kind & 0xF == socket.SOCK_STREAM
        if is_new and not is_tcp:
            self._attempts.refuse("connect through a UDP or Unix socket")

    def _learning(self, look_up: Callable[..., Any]) -> Any:
        """Whatever a declared name stands for is allowed as the name is."""

        @wraps(look_up)
        def learning(host: Any, *given: Any, **named: Any) -> Any:
            found = look_up(host, *given, **named)
            name = os.fsdecode(host or "").lower()
            ports = [port for allowed, port in [*self._allowed] if allowed == name]
            self._allowed |= {(entry[4][0], port) for entry in found for port in ports}
            return found

        return learning


def described(address: Any) -> str:
    host, port = _host_and_port(address)
    return host if port is None else f"{host}:{port}"


def _host_and_port(address: Any) -> Address:
    if not isinstance(address, tuple):
        return os.fsdecode(bytes(address) if isinstance(address, bytearray) else address), None
    host, port = (os.fsdecode(x) if isinstance(x, bytes) else str(x) for x in address[:2])
    return host.lower(), int(port) if port.isdecimal() else None
