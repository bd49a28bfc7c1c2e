"""Route each request through the proxy that the environment selects for its URL.

httpx's own routing raises on `NO_PROXY` entries such as `fd00::/8` and `[::1]`, and does not match
addresses against CIDR ranges.
"""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from urllib.request import getproxies

import httpx

_DEFAULT_PORTS = {"http": 80, "https": 443}
# `Downloader` limits the connections per server.
_LIMITS = httpx.Limits(max_connections=None, max_keepalive_connections=None)
_ENTRY_PATTERN = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?P<host>\[.*\](?:/\d+)?|[^:]*?|.*:.*:.*)(?::(?P<port>\d{1,5}))?/?"
)


class ProxyConfigurationError(Exception):
    """The proxy URL for a request is malformed or has an unsupported scheme."""


class ProxyRouter(httpx.AsyncBaseTransport):
    """A transport with one connection pool per proxy. Raises `OSError` for unreadable CA files."""

    def __init__(self) -> None:
        self._ssl_context = httpx.create_ssl_context()
        self._proxies = getproxies()
        self._transports: dict[str | None, httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        """Send `request` and return its response. Raises `ProxyConfigurationError`."""
        proxy_url = None
        scheme = request.url.scheme if request.url.scheme in self._proxies else "all"
        if not matches_no_proxy(request.url, self._proxies.get("no", "")):
            proxy_url = self._proxies.get(scheme)
        if proxy_url not in self._transports:
            self._transports[proxy_url] = self._create_transport(proxy_url, scheme)
        return await self._transports[proxy_url].handle_async_request(request)

    def _create_transport(self, proxy_url: str | None, scheme: str) -> httpx.AsyncHTTPTransport:
        if proxy_url and "://" not in proxy_url:
            proxy_url = f"http://{proxy_url}"
        try:
            return httpx.AsyncHTTPTransport(self._ssl_context, proxy=proxy_url, limits=_LIMITS)
        except ImportError, ValueError, httpx.InvalidURL:
            # The URL is not quoted, since it may contain a password.
            message = f"{scheme.upper()}_PROXY is not a valid http:// or https:// proxy URL"
            raise ProxyConfigurationError(message) from None

    async def aclose(self) -> None:
        """Close every connection pool."""
        for transport in self._transports.values():
            await transport.aclose()


def matches_no_proxy(url: httpx.URL, no_proxy: str) -> bool:
    """Return True if an entry of the list `no_proxy` matches `url`. Malformed entries never do."""
    port = url.port or _DEFAULT_PORTS[url.scheme]
    hosts = {host.rstrip(".") for host in (url.host.lower(), url.raw_host.decode().lower())}
    return any(
        (entry := _ENTRY_PATTERN.fullmatch(text))
        and entry["scheme"] in (None, "all", url.scheme)
        and int(entry["port"] or port) == port
        and any(_matches_host(host, re.sub(r"[][]", "", entry["host"])) for host in hosts)
        for text in re.findall(r"""[^\s,;"']+""", no_proxy.lower())
    )


def _matches_host(host: str, pattern: str) -> bool:
    """Return True if `host` is in the IP network, or matches the domain or glob, `pattern`."""
    with suppress(ValueError):
        network = ip_network(pattern, strict=False)
        with suppress(ValueError):
            return ip_address(host) in network
        return False
    pattern = pattern.rstrip(".")
    return fnmatchcase(host, pattern) or fnmatchcase(host, f"*.{pattern.removeprefix('.')}")
