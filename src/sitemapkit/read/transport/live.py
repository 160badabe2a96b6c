"""A tree on a web site."""

import threading
from collections.abc import Iterator, Sequence
from typing import IO

import ada_url

from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.mark import TOP_INDEX
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.unpack import ReadingStopped, check_ratio
from sitemapkit.robots.fetch import fetch_robots
from sitemapkit.web.client import refusal
from sitemapkit.web.errors import FetchError, OtherSite, TooSlow
from sitemapkit.web.links import resolve
from sitemapkit.web.session import Session

Refused = refusal


class _ReadBefore(Exception):
    """A redirect leads to a file that has been downloaded."""


class LiveSite:
    """Finds a site's sitemaps, and downloads each once."""

    size_limit = faults.MAX_LIVE_FILE_BYTES

    def __init__(self, address: str, fetching: Fetching) -> None:
        self.session = Session(address, fetching)
        self.workers = fetching.concurrency
        self.base_url: str | None = ada_url.join_url(self.session.start.href, ".")
        self._visited: set[str] = set()
        self._lock = threading.Lock()

    def roots(self) -> list[SitemapFile]:
        """Return the file at the address or, for a site's address, those in its robots.txt."""
        start = self.session.start
        urls = [start.href]
        if start.pathname.endswith("/") and not start.search:
            is_sitemap = "sitemap" in start.pathname.lower().split("/")[-2]
            urls = self._declared() or [start.href + ("" if is_sitemap else TOP_INDEX)]
        return [SitemapFile(url, url) for url in urls]

    def _declared(self) -> list[str]:
        """Return the sitemaps that robots.txt names, in the address's folder or below."""
        start = self.session.start
        try:
            robots = fetch_robots(self.session, start.origin)
        except FetchError as error:
            remedy = "Pass --allow-host, or give" if isinstance(error, OtherSite) else "Give"
            raise SourceError(
                f"{start.origin}/robots.txt: {error}. {remedy} the sitemap's own URL."
            ) from error
        urls = [resolve(start.href, url) for url in robots.sitemaps]
        return [url for url in urls if url and ada_url.URL(url).pathname.startswith(start.pathname)]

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

        def visit(url: str) -> None:
            if any(url == index.address for index in file.above):
                raise FetchError("its redirects lead back to its index, in a loop")
            with self._lock:
                if url in self._visited:
                    raise _ReadBefore
                self._visited.add(url)

        try:
            return self.session.download(file.address, self._check_size, visit).body
        except _ReadBefore:
            return None
        except FetchError as error:
            rules = {OtherSite: faults.OTHER_SITE, TooSlow: faults.OVER_LIMIT}
            raise ReadingStopped(rules.get(type(error), faults.FILE_UNREAD), str(error)) from error

    def close(self) -> None:
        """Stop any downloads that are under way."""
        self.session.close()

    def _check_size(self, size: int, transferred: int) -> None:
        limit = min(self.size_limit, faults.MAX_REPLY_BYTES)
        if size > limit:
            raise ReadingStopped(faults.OVER_LIMIT, f"more than {limit:,} bytes")
        check_ratio(size, transferred)
