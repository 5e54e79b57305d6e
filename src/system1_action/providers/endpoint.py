"""Where a run's requests go."""

import ipaddress
import re
from typing import NamedTuple

import httpx

from system1_action.core.errors import Refusal
from system1_action.core.prices import Price, price_of
from system1_action.providers.contract import Provider


class Endpoint(NamedTuple):
    provider: Provider
    base_url: str
    model: str
    input_usd_per_million: float | None
    output_usd_per_million: float | None
    max_rate: float | None

    @property
    def price(self) -> Price | None:
        return price_of(self.input_usd_per_million, self.output_usd_per_million)

    @property
    def url(self) -> httpx.URL:
        return httpx.URL(self.base_url + self.provider.path)

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(self.url.host)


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
        url = _with_scheme(text.strip().strip("\"'`<>"))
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
    origin = str(url.copy_with(raw_path=b"/")).rstrip("/")
    return origin + provider.base_path(url.host, url.raw_path.decode().rstrip("/"))


def _with_scheme(text: str) -> httpx.URL:
    if "://" in text:
        return httpx.URL(text)
    if not re.fullmatch(r"([\w.@-]+|\[[\w:]+\])(:\d+)?([/?#]\S*)?", text):
        raise httpx.InvalidURL("no host")
    scheme = "http" if _is_loopback(httpx.URL(f"//{text}").host) else "https"
    return httpx.URL(f"{scheme}://{text}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
