"""What robots.txt says about a tree: whether it is declared, allowed, and granted other sites."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, cast

import ada_url
import polars as pl

from sitemapkit.check import addresses
from sitemapkit.check.targets import Target
from sitemapkit.core import urltext
from sitemapkit.core.addresses import is_live
from sitemapkit.core.examples import PAGE, SHOP, files, page, times
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.read.transport.folders import FolderSite
from sitemapkit.read.tree import Tree
from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.fetch import READ_BYTES, fetch_robots, read_robots
from sitemapkit.robots.parse import MAX_BYTES, RobotsTxt
from sitemapkit.web.errors import FetchError, OtherSite
from sitemapkit.web.links import resolve

if TYPE_CHECKING:
    from sitemapkit.read.transport.live import LiveSite
    from sitemapkit.web.session import Session

GOOGLEBOT = "Googlebot"
_NAME = "robots.txt"
_DECLARED = f"Sitemap: {SHOP}sitemap.xml"
_WITH_IMAGE = page("tea", f"<image:image><image:loc>{SHOP}tea.jpg</image:loc></image:image>")


def site(robots: str, sitemap: str = PAGE) -> str:
    """Return an example whose robots.txt has these lines and declares the sitemap."""
    return files({"/robots.txt": f"{robots}\n{_DECLARED}".strip(), "sitemap.xml": sitemap})


SITEMAP_NOT_DECLARED = Rule(
    "sitemap_not_declared",
    "warning",
    "robots.txt does not name the sitemap",
    "Add a Sitemap line with its full URL. Without one, only the engines that you submit it to "
    "will find it.",
    group=Group.ROBOTS,
    bad=files({"/robots.txt": "User-agent: *\nDisallow:", "sitemap.xml": PAGE}),
    good=site("User-agent: *\nDisallow:"),
)
SITEMAP_DISALLOWED = Rule(
    "sitemap_disallowed",
    "error",
    "robots.txt forbids Googlebot to fetch a sitemap",
    "Narrow the Disallow line, or add a longer Allow line for the sitemaps.",
    group=Group.ROBOTS,
    bad=site("User-agent: *\nDisallow: /*.xml"),
    good=site("User-agent: *\nDisallow: /*.xml\nAllow: /shop/sitemap"),
)
URL_DISALLOWED = Rule(
    "url_disallowed",
    "error",
    "robots.txt forbids Googlebot to fetch a listed URL",
    "Take the URL out of the sitemaps or, if the page should be found, narrow the Disallow line.",
    group=Group.ROBOTS,
    bad=site("User-agent: *\nDisallow: /shop/t"),
    good=site("User-agent: *\nDisallow: /shop/t/"),
)
MEDIA_DISALLOWED = Rule(
    "media_disallowed",
    "warning",
    "robots.txt forbids Google to fetch a listed image or video",
    "Allow its folder, or leave it out of the sitemaps.",
    group=Group.ROBOTS,
    bad=site("User-agent: Googlebot-Image\nDisallow: /", _WITH_IMAGE),
    good=site("User-agent: Googlebot-Image\nDisallow: /cart/", _WITH_IMAGE),
)
ROBOTS_UNREACHABLE = Rule(
    "robots_unreachable",
    "error",
    "robots.txt fails to load",
    "Google stops crawling a site while that lasts. Make it answer 200, or 404 if there is none.",
    group=Group.ROBOTS,
    bad=files({"/robots.txt, HTTP 501": "", "sitemap.xml": PAGE}),
    good=site(""),
)
ROBOTS_TOO_LARGE = Rule(
    "robots_too_large",
    "warning",
    f"robots.txt is over {MAX_BYTES:,} bytes, and Google drops the rest",
    "Merge rules with wildcards, and name indexes rather than each sitemap.",
    group=Group.ROBOTS,
    bad=site("User-agent: *\n" + times("Disallow: /private/customers/orders/{n}/", 15_000)),
    good=site("User-agent: *\nDisallow: /private/"),
)
ROBOTS_SITEMAP_RELATIVE = Rule(
    "robots_sitemap_relative",
    "warning",
    "A Sitemap line in robots.txt is not a full URL",
    "Write it in full, with its scheme and host.",
    group=Group.ROBOTS,
    bad=files({"/robots.txt": "Sitemap: /shop/sitemap.xml", "sitemap.xml": PAGE}),
    good=site(""),
)


def origin_of(url: str) -> str:
    """Return a valid URL's scheme, host and port."""
    return ada_url.URL(url).origin


def comparable(urls: Iterable[str]) -> pl.Series:
    """Return URLs in the spelling by which they are compared."""
    return urltext.identity(pl.Series(list(urls), dtype=pl.String))


class Robots:
    """The robots.txt of each site that a tree refers to, read once. Any thread may use it."""

    def __init__(self, tree: Tree, target: Target) -> None:
        self._site, self._target = tree.site, target
        self._given = read_robots(target.robots, None) if target.robots else None
        self._files: dict[str, RobotsTxt | None] = {}
        self._declared: dict[str, set[str]] = {}
        self._matchers: dict[tuple[str, str], Disallowed] = {}
        self._failures: list[Breach] = []
        self._lock = threading.Lock()

    def of(self, origin: str) -> RobotsTxt | None:
        """Return a site's robots.txt, which is empty if it has none; None if it is not known."""
        with self._lock:
            if origin not in self._files:
                if not self.may_read(origin):
                    return None
                file = self._files[origin] = self._read(origin)
                lines = file.sitemaps if file else ()
                urls = (url for line in lines if (url := resolve(origin, line)))
                self._declared[origin] = set(comparable(urls))
            return self._files[origin]

    def address(self, origin: str) -> str:
        """Return the path or URL that a site's robots.txt is read from."""
        if self._is_given(origin):
            return str(self._target.robots)
        if isinstance(self._site, FolderSite):
            return self._site.place.address(_NAME)
        return f"{origin}/{_NAME}"

    def may_read(self, origin: str) -> bool:
        """Tell whether a site's robots.txt is within reach."""
        if self._is_given(origin):
            return True
        if isinstance(self._site, FolderSite):
            return self._site.base_url == f"{origin}/" and _NAME in self._site.place.names(_NAME)
        return "@" not in origin and ada_url.check_url(origin) and self.session.may_fetch(origin)

    def was_reached(self, url: str) -> bool:
        """Tell whether an address and one that was read lead to the same file, by a redirect."""
        if isinstance(self._site, FolderSite):
            return False
        try:
            body = self._site.open(SitemapFile(url, url))
        except ReadingStopped:
            return False
        if body:
            body.close()
        return body is None

    def declared(self, origin: str) -> set[str]:
        """Return the sitemaps that a site's robots.txt names."""
        return self._declared[origin] if self.of(origin) else set()

    def grants(self, origin: str, sitemaps: Sequence[str]) -> bool:
        """Tell whether a site's robots.txt names one of the sitemaps."""
        declared = self.declared(origin)
        return bool(declared) and not declared.isdisjoint(comparable(sitemaps))

    def blocks(self, urls: pl.Series, origins: Iterable[str], agent: str) -> pl.Series:
        """Tell which of the URLs on those sites are known to be disallowed."""
        blocked = pl.repeat(False, len(urls), eager=True)
        for origin in origins:
            if file := self.of(origin):
                key = (origin, file.group_for(agent))
                if key not in self._matchers:
                    self._matchers[key] = Disallowed(file, *key)
                blocked |= self._matchers[key](urls)
        return blocked

    def blocked_files(
        self, rule: Rule, urls: dict[SitemapFile, str], agent: str
    ) -> Iterator[Breach]:
        """Yield a breach for each sitemap that the crawler may not fetch."""
        encoded = comparable(urls.values())
        blocked = self.blocks(encoded, addresses.origins(encoded), agent)
        for (file, url), is_blocked in zip(urls.items(), blocked, strict=True):
            if is_blocked:
                yield breach(rule, file.address, None, url)

    def faults(self) -> Iterator[Breach]:
        """Yield what is wrong with the robots.txt files themselves."""
        yield from self._failures
        for origin, file in self._files.items():
            if file and file.is_cut:
                yield breach(ROBOTS_TOO_LARGE, self.address(origin))
            for line in file.sitemaps if file else ():
                if not is_live(line):
                    yield breach(ROBOTS_SITEMAP_RELATIVE, self.address(origin), None, line)

    @property
    def session(self) -> "Session":
        """The session of a live tree."""
        return cast("LiveSite", self._site).session

    def _is_given(self, origin: str) -> bool:
        """--robots is the robots.txt of the pages' site."""
        pages = self._target.site_url or self._site.base_url or ""
        return bool(self._given) and pages.startswith(f"{origin}/")

    def _read(self, origin: str) -> RobotsTxt | None:
        if self._is_given(origin):
            return self._given
        if isinstance(self._site, FolderSite):
            return RobotsTxt(self._site.place.read(_NAME, size=READ_BYTES))
        try:
            return fetch_robots(self.session, origin)
        except OtherSite:
            return None
        except FetchError as error:
            self._failures.append(
                breach(ROBOTS_UNREACHABLE, self.address(origin), None, str(error))
            )
            return None
