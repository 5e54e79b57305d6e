"""What came of one HTTP exchange."""

from dataclasses import dataclass, field

import httpx

from system1_action.core.vocabulary import ErrorKind
from system1_action.providers.contract import Fault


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
        """Whether it is a web page.

        Some servers call their JSON text/html, so the body counts too.
        """
        is_json = self.body.lstrip()[:1] in (b"{", b"[")
        return "html" in self.headers.get("content-type", "").lower() and not is_json
