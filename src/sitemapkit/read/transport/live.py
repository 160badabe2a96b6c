"""A tree on a web site."""

import threading
from collections.abc import Iterator, Sequence
from typing import IO

import ada_url

from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.naming import USUAL_NAMES
from sitemapkit.read.transport.compression import ReadingStopped, check_ratio, decompressed
from sitemapkit.read.xml.document import open_document
from sitemapkit.robots.fetch import fetch_robots
from sitemapkit.web.errors import BadRedirect, FetchError, OtherSite, Refused, TooSlow
from sitemapkit.web.links import resolve
from sitemapkit.web.session import Session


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
        self._tried: dict[str, IO[bytes] | ReadingStopped | None] = {}
        self._lock = threading.Lock()

    def roots(self) -> list[SitemapFile]:
        """Return the file at the address or, for a site's address, those in its robots.txt."""
        start = self.session.start
        urls = [start.href]
        if start.pathname.endswith("/") and not start.search:
            is_sitemap = "sitemap" in start.pathname.lower().split("/")[-2]
            urls = self._declared() or [start.href if is_sitemap else self._guess()]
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

    def _guess(self) -> str:
        """Return the first of the usual addresses that holds a sitemap, else sitemap.xml's."""
        urls = [self.session.start.href + name for name in USUAL_NAMES]
        for url in urls:
            try:
                body = self._tried[url] = self.open(SitemapFile(url, url))
            except ReadingStopped as error:
                self._tried[url], cause = error, error.__cause__
                if isinstance(cause, BadRedirect | OtherSite) or (
                    isinstance(cause, Refused) and cause.is_final
                ):
                    continue
                break  # the server is failing, so a sitemap may well be there
            if body and _is_sitemap(body):
                return url
        return urls[0]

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
        if file.address in self._tried:
            if isinstance(found := self._tried.pop(file.address), ReadingStopped):
                raise found
            return found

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
        for body in self._tried.values():
            if body and not isinstance(body, ReadingStopped):
                body.close()

    def _check_size(self, size: int, transferred: int) -> None:
        limit = min(self.size_limit, faults.MAX_REPLY_BYTES)
        if size > limit:
            raise ReadingStopped(faults.OVER_LIMIT, f"more than {limit:,} bytes")
        check_ratio(size, transferred)


def _is_sitemap(body: IO[bytes]) -> bool:
    """Many sites answer for a missing file with a page and 200."""
    try:
        open_document(decompressed(body), "")
    except ReadingStopped as error:
        return error.rule not in (faults.HTML_PAGE, faults.NOT_A_SITEMAP)
    finally:
        body.seek(0)
    return True
