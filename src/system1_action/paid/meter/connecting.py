"""How a provider is reached: the proxy, TLS, and what a failure to connect means."""

import socket
import ssl
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx
from socksio import SOCKSError

from system1_action.paid.meter.faults import PROXY_FAULT
from system1_action.providers.contract import Fault
from system1_action.providers.endpoint import Endpoint

BEFORE_SENDING = (httpcore.ConnectError, httpcore.ConnectTimeout, httpcore.ProxyError, SOCKSError)
KEEP_ALIVE_SECONDS = 5


class Route:
    """Opens connections to one endpoint, through the proxy that the environment names."""

    def __init__(self, endpoint: Endpoint) -> None:
        proxy = _proxy_for(endpoint)
        self.url = _raw_url(endpoint.url)
        self.has_proxy = proxy is not None
        # It only makes the connections: lending them out is a sixth of an exchange's time.
        self._pool = httpcore.ConnectionPool(
            ssl_context=_tls_context(endpoint.url),
            proxy=_raw_proxy(httpx.Proxy(proxy)) if proxy is not None else None,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
        )

    def new_connection(self) -> httpcore.ConnectionInterface:
        """A connection that opens with its first request."""
        return self._pool.create_connection(self.url.origin)


def fault_of_error(error: BaseException, *, has_proxy: bool) -> Fault | None:
    """The fault behind a network error.

    None if the server took the request, and may yet recover.
    """
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)

    def is_from(kind: type[BaseException]) -> bool:
        return any(isinstance(cause, kind) for cause in causes)

    if is_from(ssl.SSLCertVerificationError):
        return Fault(
            "untrusted_certificate",
            "The server's certificate is not trusted: it is self-signed, from a private authority, "
            "expired or for another host. Set SSL_CERT_FILE to a PEM file with the certificate of "
            "its issuer, or correct `base-url`.",
        )
    if isinstance(error, SOCKSError):
        return PROXY_FAULT
    if not isinstance(error, BEFORE_SENDING):
        return None
    if is_from(ssl.SSLError) or is_from(ConnectionResetError) or "handshake" in str(error):
        advice = (
            "The TLS handshake failed. If the server has no TLS, begin `base-url` with http://."
        )
    elif has_proxy:
        return PROXY_FAULT
    elif is_from(socket.gaierror):
        advice = "The host's name is unknown. Check its spelling in `base-url`, and the network."
    else:
        advice = (
            "Nothing is listening at the address. Start the server, or correct the host and the "
            "port in `base-url`."
        )
    return Fault("unreachable", advice)


def _proxy_for(endpoint: Endpoint) -> str | None:
    # A proxy would see the key of a plain request to loopback.
    if endpoint.is_loopback or proxy_bypass(endpoint.url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(endpoint.url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _tls_context(url: httpx.URL) -> ssl.SSLContext | None:
    """The TLS settings.

    Plain HTTP skips loading the certificates, which is a tenth of a short run.
    """
    return httpx.create_ssl_context() if url.scheme == "https" else None


def _raw_proxy(proxy: httpx.Proxy) -> httpcore.Proxy:
    return httpcore.Proxy(_raw_url(proxy.url), auth=proxy.raw_auth)


def _raw_url(url: httpx.URL) -> httpcore.URL:
    return httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )
