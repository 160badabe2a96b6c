"""A tree on a web site."""

import base64
import logging
import tempfile
import threading
from collections.abc import Iterator, Sequence
from typing import IO
from urllib.parse import unquote

import ada_url
import httpx2
import stamina
from protego import Protego

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.mark import TOP_INDEX
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.naming import resolve
from sitemapkit.read.transport.unpack import ReadingStopped, unpacked
from sitemapkit.read.transport.wire import NETWORK_ERRORS, Client
from sitemapkit.read.transport.wire import Refused as Refused

ATTEMPTS = 4
FIRST_WAIT = 0.3
LONGEST_RETRY_AFTER = 120
MAX_REDIRECTS = 10
ROBOTS_BYTES = 512_000  # Google reads no further
_PASSING = (408, 429, 500, 502, 503, 504)

logging.getLogger("stamina").addHandler(logging.NullHandler())


class LiveSite:
    """Fetches files from one site, and from the other hosts that the user allows."""

    size_limit = faults.MAX_LIVE_FILE_BYTES

    def __init__(self, address: str, fetching: Fetching) -> None:
        try:
            start = ada_url.URL(address)
        except ValueError:
            raise SourceError("The tree's address is not a valid URL.") from None
        self._private = _checked_headers(fetching)
        if start.username or start.password:
            login = unquote(f"{start.username}:{start.password}").encode()
            self._private.setdefault("Authorization", f"Basic {base64.b64encode(login).decode()}")
        start.username = start.password = start.hash = ""
        self._start = start
        self._allowed = {_host(host) for host in fetching.allow_hosts}
        self.workers = fetching.concurrency
        self.base_url: str | None = ada_url.join_url(start.href, ".")
        self._claimed: set[str] = set()
        self._lock = threading.Lock()
        self._client = Client(fetching.timeout)

    def roots(self) -> list[SitemapFile]:
        """Return the file at the address or, for a site's address, those in its robots.txt."""
        urls = [self._start.href]
        if self._start.pathname.endswith("/") and not self._start.search:
            declared = [resolve(self._start.href, url) for url in self._robots().sitemaps]
            folder = self._start.pathname
            urls = [url for url in declared if url and ada_url.URL(url).pathname.startswith(folder)]
            if not urls:
                is_sitemap = "sitemap" in folder.lower().split("/")[-2]
                urls = [self._start.href + ("" if is_sitemap else TOP_INDEX)]
        return [SitemapFile(url, url) for url in urls]

    def _robots(self) -> Protego:
        """Return the site's robots.txt, which is empty if the site has none."""
        url = f"{self._start.origin}/robots.txt"
        try:
            with self.fetch(url) as file:
                text = next(unpacked(file), b"")[:ROBOTS_BYTES]
        except ReadingStopped as error:
            if not (isinstance(error, Refused) and error.status in (404, 410)):
                remedy = "Pass --allow-host, or give" if error.rule is faults.OTHER_SITE else "Give"
                raise SourceError(f"{url}: {error}. {remedy} the sitemap's own URL.") from error
            text = b""
        return Protego.parse(text.decode("utf-8-sig", errors="replace"))

    def identity(self, file: SitemapFile) -> str:
        """Return what two listings of one file have in common."""
        return file.address

    def locate(self, parent: SitemapFile, locs: Sequence[str]) -> Iterator[SitemapFile | None]:
        """Yield each listed file, or None for one that is not on the web."""
        for loc in locs:
            url = resolve(parent.url or parent.address, loc)
            yield SitemapFile(url, url) if url else None

    def open(self, file: SitemapFile) -> IO[bytes] | None:
        """Download a file. None means that a redirect had led to it before."""
        return self._follow(file.address, {index.address for index in file.above}, start=None)

    def fetch(self, url: str) -> IO[bytes]:
        """Download as much of a robots.txt as counts, and enough more to tell that there is."""
        body = self._follow(url, set(), start=ROBOTS_BYTES)
        assert body
        return body

    def _follow(self, url: str, seen: set[str], start: int | None) -> IO[bytes] | None:
        """Download a file's start, or once the whole, following the redirects that are allowed."""
        for _ in range(MAX_REDIRECTS + 1):
            if not self.may_fetch(url):
                raise ReadingStopped(faults.OTHER_SITE, f"leads to {ada_url.URL(url).host}")
            with self._lock:
                if not start and url in self._claimed:
                    return None
                self._claimed.add(url)
            seen.add(url)
            answer = self._get(url, start)
            if not isinstance(answer, str):
                return answer
            if not (target := resolve(url, answer)) or target in seen:
                break
            url = target
        raise ReadingStopped(faults.FILE_UNREAD, "its redirects lead nowhere, or round in a loop")

    def may_fetch(self, address: str) -> bool:
        """Tell whether an address is on this site or on an allowed host."""
        url = ada_url.URL(address)
        return url.host == self._start.host or bool({url.host, url.hostname} & self._allowed)

    def headers(self, address: str) -> dict[str, str]:
        """Return the user's headers for an address: none elsewhere, no secrets over plain HTTP."""
        url = ada_url.URL(address)
        if url.host != self._start.host:
            return {}
        downgraded = url.protocol == "http:" and self._start.protocol == "https:"
        return {
            name: value
            for name, value in self._private.items()
            if not downgraded or name.lower() == "user-agent"
        }

    def close(self) -> None:
        """Stop any downloads that are under way."""
        self._client.close()

    def _get(self, url: str, start: int | None) -> IO[bytes] | str:
        """Return the body, or where a redirect points."""
        attempts = stamina.retry_context(
            on=self._worth_retrying,
            attempts=ATTEMPTS,
            timeout=None,
            wait_initial=FIRST_WAIT,
            wait_jitter=FIRST_WAIT,
        )
        limit = min(self.size_limit, faults.MAX_REPLY_BYTES)
        try:
            for attempt in attempts:
                with attempt, self._client.get(url, self.headers(url), limit) as reply:
                    if reply.has_redirect_location:
                        return reply.headers["Location"]
                    if reply.status_code != httpx2.codes.OK:
                        raise Refused(reply)
                    return _saved(reply, start)
        except NETWORK_ERRORS as error:
            raise ReadingStopped(faults.FILE_UNREAD, f"{type(error).__name__}: {error}") from error
        raise AssertionError("the last attempt returns or raises")

    def _worth_retrying(self, error: BaseException) -> bool | float:
        if self._client.is_closed:
            return False
        if isinstance(error, Refused):
            passing = error.status in _PASSING and error.wait <= LONGEST_RETRY_AFTER
            return passing and (error.wait or True)
        return isinstance(error, httpx2.TransportError)


def _saved(reply: httpx2.Response, start: int | None) -> IO[bytes]:
    file = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115
    try:
        for chunk in reply.iter_raw():  # unpacked later, within limits
            file.write(chunk)
            if start and file.tell() > start:
                break
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return file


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
