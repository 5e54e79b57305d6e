"""Where a run's requests go."""

import ipaddress
from dataclasses import dataclass

import httpx

from system1_action.core.errors import Refusal
from system1_action.providers.contract import Provider


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    provider: Provider
    base_url: str
    model: str
    usd_per_million: float | None
    max_rate: float | None

    @property
    def url(self) -> httpx.URL:
        return httpx.URL(self.base_url + self.provider.path)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"


def checked_base_url(provider: Provider, text: str | None) -> str:
    if not text:
        return provider.default_base_url
    if not provider.has_address:
        raise Refusal(
            f"base-url: the {provider.name} provider has no address. Remove it, or reach a server "
            "of your own with the systemone provider."
        )
    # The address is never repeated in a message: it may hold a password.
    try:
        url = httpx.URL(text.strip())
        url.raw_host.decode().encode("idna")  # The socket would refuse this only when sending.
        is_usable = url.scheme in ("http", "https") and url.host and (url.port or 1) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_usable = False
    if not is_usable:
        raise Refusal("base-url: is not an address. Write it as https://HOST or https://HOST/PATH.")
    if url.userinfo or "?" in text or "#" in text:
        raise Refusal(
            "base-url: holds a user name, query or fragment. Give only the host and path, "
            "and pass a key through the environment."
        )
    return str(url).rstrip("/")
