"""Downloads from one site: allowed hosts, the user's headers, retries and redirects."""

import base64
import logging
from collections import Counter
from collections.abc import Callable
from urllib.parse import unquote

import ada_url
import httpx2
import stamina

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.web.client import NETWORK_ERRORS, Downloader, Reply, SizeCheck, refusal
from sitemapkit.web.errors import BadRedirect, FetchError, OtherSite, Refused
from sitemapkit.web.links import resolve

ATTEMPTS = 4
FIRST_WAIT = 0.3
LONGEST_RETRY_AFTER = 120
MAX_REDIRECTS = 10
_TEMPORARY = (408, 429, 500, 502, 503, 504)

logging.getLogger("stamina").addHandler(logging.NullHandler())


class Session:
    """Reaches the site of `address`, and the other hosts that the user allows."""

    def __init__(self, address: str, fetching: Fetching) -> None:
        try:
            start = ada_url.URL(address)
        except ValueError:
            raise SourceError("The address is not a valid URL.") from None
        self._private = _checked_headers(fetching)
        if start.username or start.password:
            login = unquote(f"{start.username}:{start.password}").encode()
            self._private.setdefault("Authorization", f"Basic {base64.b64encode(login).decode()}")
        start.username = start.password = start.hash = ""
        self.start = start
        """The address, without its password."""
        self._root = f"{start.origin}/"
        self._allowed = {_host(host) for host in fetching.allow_hosts}
        self._downloader = Downloader(fetching.timeout)

    def may_fetch(self, address: str) -> bool:
        """Tell whether an address is on this site or on an allowed host."""
        if address.startswith(self._root):
            return True
        url = ada_url.URL(address)
        return url.host == self.start.host or bool({url.host, url.hostname} & self._allowed)

    def get(self, url: str, limit: int | SizeCheck) -> Reply:
        """Send one request, with no retry and no redirect; see `Downloader.get`."""
        return self._downloader.get(url, self._headers(url), limit)

    def download(
        self, url: str, limit: int | SizeCheck, on_visit: Callable[[str], None] = lambda _: None
    ) -> Reply:
        """Return a reply of 200, or raise `FetchError`. `on_visit` sees each new address first."""
        visits: Counter[str] = Counter()
        has_cookie = False
        for _ in range(MAX_REDIRECTS + 1):
            if not self.may_fetch(url):
                raise OtherSite(f"leads to {ada_url.URL(url).host}")
            if not visits[url]:
                on_visit(url)
            visits[url] += 1
            reply = self._get_with_retries(url, limit)
            if not reply.response.has_redirect_location:
                return reply
            # Some sites set a cookie and then redirect to the same address.
            has_cookie |= "Set-Cookie" in reply.response.headers
            target = resolve(url, reply.response.headers["Location"])
            if not target or (visits[target] and not has_cookie):
                break
            url = target
        raise BadRedirect("its redirects lead nowhere, or round in a loop")

    def close(self) -> None:
        """Stop any downloads that are under way."""
        self._downloader.close()

    def _headers(self, address: str) -> dict[str, str]:
        """Return the user's headers for an address: none elsewhere, no secrets over plain HTTP."""
        if address.startswith(self._root):
            return self._private
        url = ada_url.URL(address)
        if url.host != self.start.host:
            return {}
        downgraded = url.protocol == "http:" and self.start.protocol == "https:"
        return {
            name: value
            for name, value in self._private.items()
            if not downgraded or name.lower() == "user-agent"
        }

    def _get_with_retries(self, url: str, limit: int | SizeCheck) -> Reply:
        attempts = stamina.retry_context(
            on=self._worth_retrying,
            attempts=ATTEMPTS,
            timeout=None,
            wait_initial=FIRST_WAIT,
            wait_jitter=FIRST_WAIT,
        )
        try:
            for attempt in attempts:
                with attempt:
                    reply = self.get(url, limit)
                    response = reply.response
                    if response.status_code == httpx2.codes.OK or response.has_redirect_location:
                        return reply
                    raise refusal(response)
        except NETWORK_ERRORS as error:
            raise FetchError(f"{type(error).__name__}: {error}") from error
        raise AssertionError("the last attempt returns or raises")

    def _worth_retrying(self, error: BaseException) -> bool | float:
        if self._downloader.closed.is_set():
            return False
        if isinstance(error, Refused):
            is_temporary = error.status in _TEMPORARY and error.wait <= LONGEST_RETRY_AFTER
            return is_temporary and (error.wait or True)
        return isinstance(error, httpx2.TransportError)


def _checked_headers(fetching: Fetching) -> dict[str, str]:
    headers = dict(fetching.headers)
    if fetching.user_agent:
        headers["User-Agent"] = fetching.user_agent
    for name, value in headers.items():
        if not (
            name.replace("-", "_").isidentifier()
            and (name + value).isascii()
            and value.isprintable()
        ):
            raise ConfigError("A header's name or value has a character that HTTP does not allow.")
    return {name: value.strip() for name, value in headers.items()}


def _host(given: str) -> str:
    try:
        return ada_url.URL(given if "://" in given else f"https://{given}").host
    except ValueError:
        raise ConfigError(f"--allow-host {given}: give a host, such as cdn.example.com.") from None
