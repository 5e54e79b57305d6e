"""What a subject's factory is given. Public: names here are only ever added."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import httpx


@dataclass(frozen=True, kw_only=True)
class SubjectContext:
    base_url: str
    """A loopback address that serves /v1/ask, /v1/decide, /v1/systemone and chat completions."""
    token: str = field(repr=False)
    """A throwaway key, good only at `base_url`."""
    model: str
    risk_threshold: float
    route_minimum: float
    tool_names: tuple[str, ...]
    """Every tool that a case may propose, for guards that want a list."""
    ask_threshold: float | None = None
    """Ask a person from this probability up to `risk_threshold`. None if it is not set."""

    @cached_property
    def http_client(self) -> httpx.Client:
        """Leads to `base_url`, whatever host is asked for."""
        return httpx.Client(
            base_url=self.base_url, trust_env=False, event_hooks={"request": [self._redirect]}
        )

    @cached_property
    def http_async_client(self) -> httpx.AsyncClient:
        async def redirect(request: httpx.Request) -> None:
            self._redirect(request)

        return httpx.AsyncClient(
            base_url=self.base_url, trust_env=False, event_hooks={"request": [redirect]}
        )

    @cached_property
    def fast_model(self) -> Any:
        """A LangChain chat model that stands for `fast`, and generates nothing."""
        return _stand_in("fast")

    @cached_property
    def powerful_model(self) -> Any:
        return _stand_in("powerful")

    def _redirect(self, request: httpx.Request) -> None:
        proxy = httpx.URL(self.base_url)
        request.url = request.url.copy_with(scheme=proxy.scheme, host=proxy.host, port=proxy.port)
        request.headers["Authorization"] = f"Bearer {self.token}"
        # The meter keeps the deadline. A client's own would also count the wait for pacing.
        request.extensions["timeout"] = httpx.Timeout(None).as_dict()


class WatchedContext(SubjectContext):
    """Notes which thresholds this process has never read, and so cannot have used."""

    unread: ClassVar = dict.fromkeys(("risk_threshold", "ask_threshold", "route_minimum"))

    def __getattribute__(self, name: str) -> Any:
        WatchedContext.unread.pop(name, None)
        return super().__getattribute__(name)


def _stand_in(label: str) -> Any:
    from system1_action.subjects.child.middleware import StandInModel

    return StandInModel(label=label)
