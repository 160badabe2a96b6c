"""What robots.txt says about a tree: whether it is declared, allowed, and granted other sites."""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence

import ada_url
import polars as pl
from protego import Protego

from sitemapkit.check import addresses
from sitemapkit.core import urltext
from sitemapkit.core.examples import PAGE, SHOP, files, page, times
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.table import before
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.naming import resolve
from sitemapkit.read.transport.folders import FolderSite
from sitemapkit.read.transport.unpack import ReadingStopped, unpacked
from sitemapkit.read.tree import Tree
from sitemapkit.robots.disallow import MAX_BYTES, Disallowed

GOOGLEBOT = ("googlebot",)
_AGENT = re.compile(r"(?:^|[\r\n])[ \t]*user-agent[ \t]*:[ \t]*([\w-]+)")
_NAME = "robots.txt"
_DECLARED = f"Sitemap: {SHOP}sitemap.xml"
_PICTURED = page("tea", f"<image:image><image:loc>{SHOP}tea.jpg</image:loc></image:image>")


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
    bad=site("User-agent: Googlebot-Image\nDisallow: /", _PICTURED),
    good=site("User-agent: Googlebot-Image\nDisallow: /cart/", _PICTURED),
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
    """Return valid URLs of files in the spelling by which they are compared."""
    whole = pl.Series(list(map(ada_url.normalize_url, urls)), dtype=pl.String)
    scheme, _, host, path = before(whole, "#").str.splitn("/", 4).struct.unnest()
    path = urltext.encode(path.fill_null("").str.replace(r"^([^?]*)\?$", "$1"))
    return scheme + "//" + host.str.replace("^.*@", "") + "/" + urltext.identity(path)


class RobotsFile:
    """`address` is the path or URL that it was read from."""

    def __init__(self, address: str, origin: str, data: bytes) -> None:
        self.address = address
        self.is_cut = len(data) > MAX_BYTES
        self._origin = origin
        self._text = data[:MAX_BYTES].decode("utf-8-sig", errors="replace")
        self.parsed = Protego.parse(self._text)
        self._agents = set(_AGENT.findall(self._text.lower()))
        self._rules: dict[str, Disallowed] = {}

    def group(self, agents: Sequence[str]) -> str:
        """Return the group that a crawler obeys: that of the first of its names that has one."""
        return next((name for name in agents if name in self._agents), "*")

    def blocks(self, urls: pl.Series, agents: Sequence[str]) -> pl.Series:
        """Tell which URLs a crawler may not fetch."""
        agent = self.group(agents)
        if agent not in self._rules:
            self._rules[agent] = Disallowed(self._text, self._origin, agent)
        return self._rules[agent](urls)


class Robots:
    """Reads each robots.txt once, within the reader's limits. Any thread may use it."""

    def __init__(self, tree: Tree) -> None:
        self._site = tree.site
        self._files: dict[str, RobotsFile | None] = {}
        self._declared: dict[str, set[str]] = {}
        self._failures: list[Breach] = []
        self._lock = threading.Lock()

    def of(self, origin: str) -> RobotsFile | None:
        """Return a site's robots.txt, which is empty if it has none; None if it is not known."""
        with self._lock:
            if origin not in self._files:
                if not self.may_read(origin):
                    return None
                file = self._files[origin] = self._read(origin)
                lines = file.parsed.sitemaps if file else ()
                urls = (url for line in lines if (url := resolve(origin, line)))
                self._declared[origin] = set(comparable(urls))
            return self._files[origin]

    def may_read(self, origin: str) -> bool:
        """Tell whether a site's robots.txt is within reach."""
        if isinstance(self._site, FolderSite):
            return self._site.base_url == f"{origin}/" and _NAME in self._site.place.names(_NAME)
        from sitemapkit.read.transport.live import LiveSite

        assert isinstance(self._site, LiveSite)
        return "@" not in origin and ada_url.check_url(origin) and self._site.may_fetch(origin)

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

    def blocks(self, urls: pl.Series, origins: Iterable[str], agents: Sequence[str]) -> pl.Series:
        """Tell which of the URLs on those sites are known to be disallowed."""
        blocked = pl.repeat(False, len(urls), eager=True)
        for file in filter(None, map(self.of, origins)):
            blocked |= file.blocks(urls, agents)
        return blocked

    def blocked_files(
        self, rule: Rule, urls: dict[SitemapFile, str], agents: Sequence[str]
    ) -> Iterator[Breach]:
        """Yield a breach for each sitemap that the crawler may not fetch."""
        spelt = comparable(urls.values())
        blocked = self.blocks(spelt, addresses.origins(spelt), agents)
        for (file, url), is_blocked in zip(urls.items(), blocked, strict=True):
            if is_blocked:
                yield breach(rule, file.address, None, url)

    def faults(self) -> Iterator[Breach]:
        """Yield what is wrong with the robots.txt files themselves."""
        yield from self._failures
        for file in filter(None, self._files.values()):
            if file.is_cut:
                yield breach(ROBOTS_TOO_LARGE, file.address)
            for line in file.parsed.sitemaps:
                if not line.lower().startswith(("https://", "http://")):
                    yield breach(ROBOTS_SITEMAP_RELATIVE, file.address, None, line)

    def _read(self, origin: str) -> RobotsFile | None:
        if isinstance(self._site, FolderSite):
            place = self._site.place
            return RobotsFile(place.address(_NAME), origin, place.read(_NAME, size=MAX_BYTES + 1))
        from sitemapkit.read.transport.live import LiveSite, Refused

        assert isinstance(self._site, LiveSite)
        url = f"{origin}/robots.txt"
        try:
            with self._site.fetch(url) as body:
                return RobotsFile(url, origin, next(unpacked(body), b""))
        except ReadingStopped as error:
            if isinstance(error, Refused) and error.status < 500 and error.status != 429:
                return RobotsFile(url, origin, b"")
            if error.rule is not faults.OTHER_SITE:
                self._failures.append(breach(ROBOTS_UNREACHABLE, url, None, str(error)))
            return None
