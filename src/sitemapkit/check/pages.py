"""The listed pages themselves. They are requested only when the user asks."""

import contextlib
import io
import re
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl
from lxml import etree, html

from sitemapkit.check.register import Register, placed
from sitemapkit.check.results import counted
from sitemapkit.check.robots import GOOGLEBOT, Robots, comparable, origin_of, site
from sitemapkit.check.tally import LABEL
from sitemapkit.core.examples import SHOP, files
from sitemapkit.core.faults import Breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress
from sitemapkit.read.naming import resolve
from sitemapkit.read.transport.unpack import ReadingStopped, unpacked
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import Sections

if TYPE_CHECKING:
    import httpx2

    from sitemapkit.read.transport.wire import Client

AGENT = "sitemapkit"
HEAD_BYTES = 1 << 20
LONGEST_PAUSE = 60.0
_BUSY = (429, 503)


def _serving(how: str, content: str = "") -> str:
    return f"{site('')}\n{files({f'tea{how}': content})}"


_GOOD = _serving("", f'<html><head><link rel="canonical" href="{SHOP}tea"></head></html>')

PAGE_FAILS = Rule(
    "page_fails",
    "error",
    "A listed page does not answer 200",
    "Restore the page, or take it out of the sitemaps.",
    group=Group.PAGES,
    needs="--pages",
    bad=_serving(", HTTP 404"),
    good=_GOOD,
)
PAGE_REDIRECTS = Rule(
    "page_redirects",
    "warning",
    "A listed page redirects",
    "List the address that it ends at instead.",
    group=Group.PAGES,
    needs="--pages",
    bad=_serving(", HTTP 301, Location: /shop/tea/"),
    good=_GOOD,
)
PAGE_NOINDEX = Rule(
    "page_noindex",
    "error",
    "A listed page says noindex, in a header or a meta tag",
    "Remove the noindex if the page should be found. Else take it out of the sitemaps.",
    group=Group.PAGES,
    needs="--pages",
    bad=_serving("", '<html><head><meta name="robots" content="noindex"></head></html>'),
    good=_GOOD,
)
PAGE_CANONICAL_ELSEWHERE = Rule(
    "page_canonical_elsewhere",
    "warning",
    "A listed page names another URL as canonical",
    "List only canonical URLs, or correct the page's canonical link.",
    group=Group.PAGES,
    needs="--pages",
    bad=_serving("", f'<html><head><link rel="canonical" href="{SHOP}"></head></html>'),
    good=_GOOD,
)

Verdicts = list[tuple[Rule, str]]


@dataclass(frozen=True)
class Sampling:
    """`size` pages of each section, or all if it is None, at `rate` requests a second."""

    size: int | None
    rate: float
    fetching: Fetching


class Visitor:
    """Requests pages within the reader's host limits, and stops when the server asks it to."""

    def __init__(self, tree: Tree, robots: Robots, sampling: Sampling) -> None:
        from sitemapkit.read.transport.live import LiveSite

        assert isinstance(tree.site, LiveSite)
        self._live, self._robots, self._sampling = tree.site, robots, sampling
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._stopped = threading.Event()
        self._gave_up = False
        self._answered = self._listed = self._barred = 0

    def visit(
        self, register: Register, sections: Sections, origins: list[str], progress: Progress
    ) -> Iterator[Breach]:
        """Yield the faults of the pages. Only those on `origins` are considered."""
        from sitemapkit.read.transport.wire import Client

        frames = self._allowed(register, sections, origins)
        if self._sampling.size is not None:
            frames = _sample(frames, self._sampling.size)
        entries = (frame.slice(row, 1) for frame in frames for row in range(frame.height))
        fetching = self._sampling.fetching
        with contextlib.closing(Client(fetching.timeout)) as client:
            answers = ordered_map(
                lambda entry: (entry, self._ask(client, entry["url"][0])),
                entries,
                fetching.concurrency,
            )
            try:
                for entry, verdicts in answers:
                    if self._stopped.is_set() and verdicts is None:
                        break
                    self._answered += 1
                    progress("pages requested", self._answered)
                    for rule, detail in verdicts or ():
                        yield placed(rule, entry.with_columns(pl.col("value") + f": {detail}"))
            finally:
                self._gave_up = self._stopped.is_set()
                self._stopped.set()  # wakes the requests that wait for their turn
                answers.close()

    def unchecked(self) -> Iterator[str]:
        """After the visit, say what it left out."""
        if self._gave_up:
            yield "The rest of the pages: the server asked for fewer requests. Lower --rate."
        if self._answered < self._listed:
            barred = (
                f"; {self._barred:,} are on other hosts, or robots.txt forbids them or is unread"
                if self._barred
                else ""
            )
            asked = f"{self._answered:,} of {counted(self._listed, 'page')}"
            yield f"The other pages: {asked} requested{barred}."

    def _allowed(
        self, register: Register, sections: Sections, origins: list[str]
    ) -> Iterator[pl.DataFrame]:
        reachable = [origin for origin in origins if self._robots.of(origin)]
        for leaf in register.leaves:
            entries = register.entries(leaf).filter(pl.col("url") != "")
            urls = entries["url"]
            allowed = urls.str.extract("^https?://[^/]*", 0).is_in(reachable)
            for agents in (GOOGLEBOT, (AGENT,)):
                allowed &= ~self._robots.blocks(urls, reachable, agents)
            self._listed += entries.height
            self._barred += int((~allowed).sum())
            if LABEL in entries.columns:
                entries = entries.with_columns(sections.of(entries[LABEL]))
            else:
                entries = entries.with_columns(section=leaf.of_files(lambda file: file.section))
            yield entries.filter(allowed)

    def _ask(self, client: "Client", url: str) -> Verdicts | None:
        """Return what is wrong with a page, or None if it was not asked for."""
        from sitemapkit.read.transport.wire import NETWORK_ERRORS, Refused

        failure = ""
        for is_last in (False, True):
            if self._stopped.wait(self._turn(url)):
                return None
            try:
                with client.get(url, self._live.headers(url), 2 * HEAD_BYTES) as reply:
                    if reply.status_code not in _BUSY:
                        return self._judge(url, reply)
                    refusal = Refused(reply)
            except ReadingStopped as error:
                return [(PAGE_FAILS, str(error))]
            except NETWORK_ERRORS as error:
                failure = f"{type(error).__name__}: {error}"
                continue
            failure = str(refusal)
            if refusal.wait > LONGEST_PAUSE or (is_last and refusal.status == 429):
                self._stopped.set()
                return None
            self._turn(url, pause=refusal.wait)
        return [(PAGE_FAILS, failure)]

    def _turn(self, url: str, pause: float = 0.0) -> float:
        """Book the next request, and return the seconds until it may start."""
        robots = self._robots.of(origin_of(url))
        delay = (robots and robots.parsed.crawl_delay(AGENT)) or 0.0
        with self._lock:
            now = time.monotonic()
            start = max(self._next_start, now + pause)
            self._next_start = start + max(1 / self._sampling.rate, min(delay, LONGEST_PAUSE))
        return start - now

    def _judge(self, url: str, reply: "httpx2.Response") -> Verdicts:
        if reply.has_redirect_location:
            return [(PAGE_REDIRECTS, f"HTTP {reply.status_code} to {reply.headers['Location']}")]
        if reply.status_code != 200:
            return [(PAGE_FAILS, f"HTTP {reply.status_code} {reply.reason_phrase}")]
        found = {}
        for value in filter(_says_noindex, reply.headers.get_list("X-Robots-Tag")):
            found[PAGE_NOINDEX] = f"X-Robots-Tag: {value}"
        canonicals = [
            link["url"] for link in reply.links.values() if link.get("rel") == "canonical"
        ]
        base = url
        for element in self._markup(reply):
            name, content = element.get("name", "").lower(), element.get("content", "")
            if name in ("robots", *GOOGLEBOT) and _says_noindex(content):
                found[PAGE_NOINDEX] = f"meta {name}: {content}"
            elif element.get("http-equiv", "").lower() == "refresh" and "url" in content.lower():
                found[PAGE_REDIRECTS] = f"meta refresh: {content}"
            elif element.tag == "base":
                base = _resolved(url, element.get("href", "")) or url
            elif "canonical" in element.get("rel", "").lower().split():
                canonicals.append(element.get("href", ""))
        for canonical in canonicals:
            # The page's own encoding is not ours to guess, so an unreadable link is not judged.
            if "\ufffd" not in canonical and _resolved(base, canonical) != _resolved(url, ""):
                found[PAGE_CANONICAL_ELSEWHERE] = f"canonical {canonical}"
        return list(found.items())

    def _markup(self, reply: "httpx2.Response") -> list[html.HtmlElement]:
        """Return the meta, link and base elements near the start of an HTML page."""
        if "html" not in reply.headers.get("Content-Type", "html"):
            return []
        packed = io.BytesIO()
        with contextlib.suppress(ReadingStopped):  # a slow page is judged by what has come
            for chunk in reply.iter_raw():
                packed.write(chunk)
                if packed.tell() >= HEAD_BYTES:
                    break
        packed.seek(0)
        with contextlib.suppress(ReadingStopped, LookupError, etree.ParserError):
            text = next(unpacked(packed), b"")[:HEAD_BYTES].decode(reply.encoding or "", "replace")
            root = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8"))
            tags = root.iter("meta", "link", "base")
            return [each for each in tags if next(each.iterancestors("noscript"), None) is None]
        return []


def _sample(frames: Iterator[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """Pick by hash, so that the sample spans each section and a second run sees the same pages."""

    def lowest(entries: pl.DataFrame) -> pl.DataFrame:
        entries = entries.filter(pl.col("url").is_first_distinct())
        return entries.filter(pl.col("url").hash().rank("ordinal").over("section") <= size)

    best = pl.DataFrame()
    for frame in frames:
        best = lowest(pl.concat([best, lowest(frame)], how="diagonal"))
    if best.is_empty():
        return
    if LABEL not in best.columns:
        yield best
        return
    yield best.filter(pl.col(LABEL).is_not_null())
    yield best.filter(pl.col(LABEL).is_null()).drop(LABEL)


def _says_noindex(directives: str) -> bool:
    """A name and a colon address what follows to one crawler."""
    applies = True
    for directive in directives.lower().split(","):
        name, colon, rest = (part.strip() for part in directive.partition(":"))
        if colon and not re.match("max-|unavailable_after|.*[0-9]$", name):
            applies, name = name in GOOGLEBOT, rest
        if applies and {"noindex", "none"} & set(name.split()):
            return True
    return False


def _resolved(base: str, reference: str) -> str | None:
    url = resolve(base, reference.strip())
    return url and str(comparable([url]).item())
