"""What a subject declares that it must do while it decides: the factory's `needs`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from system1_action.subjects.child import Misuse

Address = tuple[str, int | None]
"""A host and a port, or the path of a Unix socket. None stands for any port."""


class Needs(NamedTuple):
    connect: tuple[str, ...] = ()
    run: tuple[str, ...] = ()
    write: tuple[str, ...] = ()

    @property
    def addresses(self) -> list[Address]:
        return [_address(text) for text in self.connect]

    @property
    def paths(self) -> list[Path]:
        return [Path(text).expanduser().resolve() for text in self.write]


def read_needs(given: Any) -> Needs:
    """Checks what the factory returned. The messages quote none of it, since it may be private."""
    if not isinstance(given, Mapping) or not all(
        kind in Needs._fields
        and isinstance(entries, list | tuple)
        and all(isinstance(entry, str | os.PathLike) and entry for entry in entries)
        for kind, entries in given.items()
    ):
        raise Misuse(
            "returned `needs` in another shape than a list of texts under `connect`, `run` or "
            '`write`. Write it as {"connect": ["localhost:8181"]}.'
        )
    needs = Needs(**{kind: tuple(map(os.fspath, entries)) for kind, entries in given.items()})
    for text in needs.connect:
        _address(text)
    if not all(path.exists() for path in needs.paths):
        raise Misuse("needs to `write` to a path that does not exist. Make it in the factory.")
    return needs


def _address(text: str) -> Address:
    if text.startswith("/"):
        return text, None
    try:
        parts = urlsplit(f"//{text.removesuffix(':*')}")
        if parts.hostname and not parts.path and (parts.port is None) == text.endswith(":*"):
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise Misuse(
        "needs to `connect` to something that is no address. "
        "Write HOST:PORT, HOST:* or the absolute path of a Unix socket."
    )
