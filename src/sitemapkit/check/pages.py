"""The listed pages themselves. They are requested only when the user asks."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import polars as pl

from sitemapkit.check.collector import LABEL
from sitemapkit.check.engines import AGENTS
from sitemapkit.check.results import counted
from sitemapkit.check.robots import GOOGLEBOT, Robots, comparable, origin_of, site
from sitemapkit.check.url_table import UrlTable, as_breach
from sitemapkit.core.examples import SHOP, files
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Group, Rule
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress
from sitemapkit.html import Page, noindex_header
from sitemapkit.sections.labels import Sections
from sitemapkit.web.errors import FetchError
from sitemapkit.web.links import resolve

if TYPE_CHECKING:
    from sitemapkit.web.client import Reply

AGENT = "sitemapkit"
HEAD_BYTES = 1 << 20
LONGEST_PAUSE = 60.0
_BUSY = (429, 503)
_UNDECODED = "%EF%BF%BD"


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
NOINDEX = {
    engine: Rule(
        f"{engine}_noindex",
        "error",
        f"A listed page says noindex to {agent}, though not to Google",
        "Remove the noindex if the page should be found there.",
        group=Group.ENGINES,
        engine=engine,
        needs="--pages",
        bad=_serving("", f'<html><head><meta name="{agent}" content="noindex"></head></html>'),
        good=_GOOD,
    )
    for engine, agent in AGENTS.items()
}


@dataclass(frozen=True)
class _Fault:
    """What is wrong with a page. `target` is where its redirect or canonical link leads."""

    rule: Rule
    detail: str
    status: int | None = None
    target: str | None = None


@dataclass(frozen=True)
class Sampling:
    """`size` pages of each section, or all if it is None, at `rate` requests a second."""

    size: int | None
    rate: float
    concurrency: int


class PageChecker:
    """Requests pages within the reader's host limits, and stops when the server asks it to."""

    def __init__(self, robots: Robots, sampling: Sampling, progress: Progress) -> None:
        self._robots, self._sampling, self._progress = robots, sampling, progress
        self._lock = threading.Lock()
        self._next_start = 0.0
        self._stopped = threading.Event()
        self._gave_up = False
        self._answered = self._listed = self._skipped = 0

    def run(
        self, url_table: UrlTable, first_batch: int, sections: Sections, origins: list[str]
    ) -> Iterator[Breach]:
        """Yield the faults of the pages. Only those on `origins` are considered."""
        frames = self._allowed(url_table, first_batch, sections, origins)
        if self._sampling.size is not None:
            frames = _sample(frames, self._sampling.size)
        entries = (frame.slice(row, 1) for frame in frames for row in range(frame.height))
        answers = ordered_map(
            lambda entry: (entry, self._request(entry["url"][0])),
            entries,
            self._sampling.concurrency,
        )
        try:
            for entry, faults in answers:
                if self._stopped.is_set() and faults is None:
                    break
                self._answered += 1
                self._progress("pages requested", self._answered)
                for fault in faults or ():
                    place = entry.with_columns(
                        pl.col("value") + f": {fault.detail}",
                        status=fault.status,
                        target=pl.lit(fault.target, pl.String),
                    )
                    yield as_breach(fault.rule, place)
        finally:
            self._gave_up = self._stopped.is_set()
            self._stopped.set()  # wakes the requests that wait for their turn
            answers.close()

    def unchecked(self) -> Iterator[str]:
        """After the run, say what it left out."""
        if self._gave_up:
            yield "The rest of the pages: the server asked for fewer requests. Lower --rate."
        if self._answered < self._listed:
            skipped = (
                f"; {self._skipped:,} are on other hosts, or robots.txt forbids them or is unread"
                if self._skipped
                else ""
            )
            asked = f"{self._answered:,} of {counted(self._listed, 'page')}"
            yield f"The other pages: {asked} requested{skipped}."

    def _allowed(
        self, url_table: UrlTable, first_batch: int, sections: Sections, origins: list[str]
    ) -> Iterator[pl.DataFrame]:
        reachable = [origin for origin in origins if self._robots.of(origin)]
        for stored in url_table.batches[first_batch:]:
            entries = url_table.entries(stored).filter(pl.col("url") != "")
            urls = entries["url"]
            allowed = urls.str.extract("^https?://[^/]*", 0).is_in(reachable)
            for agent in (GOOGLEBOT, AGENT):
                allowed &= ~self._robots.blocks(urls, reachable, agent)
            self._listed += entries.height
            self._skipped += int((~allowed).sum())
            if LABEL in entries.columns:
                entries = entries.with_columns(sections.of(entries[LABEL]))
            else:
                entries = entries.with_columns(section=stored.of_files(lambda file: file.section))
            yield entries.filter(allowed)

    def _request(self, url: str) -> list[_Fault] | None:
        """Return what is wrong with a page, or None if it was not requested."""
        from sitemapkit.web.client import NETWORK_ERRORS, refusal

        failure: list[_Fault] = []
        for is_last in (False, True):
            if self._stopped.wait(self._wait_for_turn(url)):
                return None
            try:
                reply = self._robots.session.get(url, HEAD_BYTES)
            except FetchError as error:
                return [_Fault(PAGE_FAILS, str(error))]
            except NETWORK_ERRORS as error:
                failure = [_Fault(PAGE_FAILS, f"{type(error).__name__}: {error}")]
                continue
            with reply.body:
                if reply.response.status_code not in _BUSY:
                    return list(_judge(url, reply))
            busy = refusal(reply.response)
            failure = [_Fault(PAGE_FAILS, str(busy), busy.status)]
            if busy.wait > LONGEST_PAUSE or (is_last and busy.status == 429):
                self._stopped.set()
                return None
            self._wait_for_turn(url, pause=busy.wait)
        return failure

    def _wait_for_turn(self, url: str, pause: float = 0.0) -> float:
        """Reserve a time for the next request, and return the seconds until then."""
        robots = self._robots.of(origin_of(url))
        delay = robots.crawl_delay(AGENT) if robots else 0.0
        with self._lock:
            now = time.monotonic()
            start = max(self._next_start, now + pause)
            self._next_start = start + max(1 / self._sampling.rate, min(delay, LONGEST_PAUSE))
        return start - now


def _judge(url: str, reply: "Reply") -> Iterator[_Fault]:
    response, status = reply.response, reply.response.status_code
    if response.has_redirect_location:
        location = response.headers["Location"]
        yield _Fault(PAGE_REDIRECTS, f"HTTP {status} to {location}", status, resolve(url, location))
        return
    if status != 200:
        yield _Fault(PAGE_FAILS, f"HTTP {status} {response.reason_phrase}", status)
        return
    is_html = "html" in response.headers.get("Content-Type", "html")
    page = Page(reply.start(HEAD_BYTES) if is_html else b"", url, response.charset_encoding)
    headers = response.headers.get_list("X-Robots-Tag")
    crawlers = {PAGE_NOINDEX: GOOGLEBOT} | {rule: AGENTS[name] for name, rule in NOINDEX.items()}
    for rule, agent in crawlers.items():
        if quoted := page.noindex(agent) or noindex_header(headers, agent):
            yield _Fault(rule, quoted, status)
            if rule is PAGE_NOINDEX:
                break
    if target := page.redirect():
        yield _Fault(PAGE_REDIRECTS, f"meta refresh to {target}", status, target)
    links = [link["url"] for link in response.links.values() if link.get("rel") == "canonical"]
    canonicals = [*(resolve(url, link) or link for link in links), *page.canonicals()]
    for canonical in comparable(canonicals):
        # A link in an unknown encoding cannot be compared.
        if canonical != url and _UNDECODED not in canonical:
            yield _Fault(PAGE_CANONICAL_ELSEWHERE, f"canonical {canonical}", status, canonical)
            return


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
