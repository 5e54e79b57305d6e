"""Where a run's requests go, with each provider's defaults filled in."""

import ipaddress
from dataclasses import dataclass

import httpx

from system1_action.core.errors import Refusal
from system1_action.core.vocabulary import ProviderName
from system1_action.corpus.cases import Corpus
from system1_action.providers import local
from system1_action.providers.dialect import Dialect
from system1_action.providers.finic import FINIC
from system1_action.providers.systemone import HOSTS_THAT_NEED_A_KEY, SYSTEMONE
from system1_action.settings.declared import Settings

DEFAULT_MAX_RATE = 4.0
DIALECTS: dict[ProviderName, Dialect] = {"finic": FINIC, "systemone": SYSTEMONE, "local": SYSTEMONE}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    provider: ProviderName
    base_url: str
    model: str
    usd_per_million: float | None
    max_rate: float | None

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.provider]

    @property
    def url(self) -> httpx.URL:
        return httpx.URL(self.base_url + self.dialect.path)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.url.host).is_loopback
        except ValueError:
            return self.url.host == "localhost"

    @property
    def needs_key(self) -> bool:
        return self.provider == "finic" or self.url.host in HOSTS_THAT_NEED_A_KEY


def resolve_endpoint(settings: Settings, corpus: Corpus) -> Endpoint:
    price, rate = settings.input_usd_per_million, settings.max_rate
    if settings.provider == "local":
        if settings.base_url:
            raise Refusal(
                "base-url: the local provider has no address. Remove it, or reach a server "
                "of your own with the systemone provider."
            )
        # `model` is ignored, so that a suite for a hosted model can be tried for free.
        return Endpoint(
            provider="local",
            base_url=local.BASE_URL,
            model=local.model_identity(corpus),
            usd_per_million=price or 0.0,
            max_rate=rate or None,
        )
    dialect = DIALECTS[settings.provider]
    return Endpoint(
        provider=settings.provider,
        base_url=_checked_base_url(settings.base_url or dialect.default_base_url),
        model=settings.model or dialect.default_model,
        usd_per_million=dialect.default_usd_per_million if price is None else price,
        max_rate=DEFAULT_MAX_RATE if rate is None else rate or None,
    )


def _checked_base_url(text: str) -> str:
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
