"""What an update owes to the entries that it does not touch: their links and their news."""

import re
import zlib
from datetime import datetime

import polars as pl

from sitemapkit.core.parallel import ordered_map
from sitemapkit.layout import revisions
from sitemapkit.layout.alternates import Alternates
from sitemapkit.layout.ledger import Page
from sitemapkit.pipeline.published import Published
from sitemapkit.pipeline.run import Run
from sitemapkit.pipeline.update import UrlSet, carry_over
from sitemapkit.render import entries, extensions
from sitemapkit.rules import dates, news

_START_BYTES = 4096


def carry_over_extensions(run: Run, touched: UrlSet, alternates: Alternates) -> None:
    """Keep the untouched entries, and bring them into the ledger if they may have to change."""
    taken, prefixes = run.ledger.height, _prefixes(run.previous)
    has_links = alternates.in_use or "xhtml" in prefixes
    carry_over(run, touched, everything=has_links or "news" in prefixes)
    if has_links and run.lines:
        alternates.read_back([page for page in run.ledger.pages if page.start >= taken])


def expire_news(run: Run, now: datetime) -> None:
    """Take the news blocks off the entries that have grown too old for them."""
    ledger = run.ledger

    def work(page: Page) -> revisions.Revision:
        places = (ledger.spill.get(page.facts)["news"] & ~page.mask(ledger.dropped)).arg_true()
        xml = page.xml.get(places)
        published = dates.instant(pl.lit(extensions.news_dates(xml)))
        old = pl.select(published < now - news.MAX_AGE).to_series()
        xml = extensions.without_news(xml.filter(old))
        return revisions.revision(
            ledger, page, places.filter(old), entries.loc_of(xml), xml, entries.has_news(xml)
        )

    with_news = [page for page in ledger.pages if ledger.spill.get(page.facts)["news"].any()]
    revisions.apply(ledger, ordered_map(work, with_news))


def _prefixes(published: Published) -> set[str]:
    """Return the prefixes that our own entries may use, from the start of each file."""
    found: set[str] = set()
    for file in published.files:
        try:
            with (published.folder / file.name).open("rb") as stream:
                start = stream.read(_START_BYTES)
            if start.startswith(b"\x1f\x8b"):
                start = zlib.decompressobj(31).decompress(start, _START_BYTES)
            found.update(re.findall(r"xmlns:(\w+)", start.decode(errors="replace")))
        except (OSError, zlib.error):  # `carry_over` says what is wrong with it
            continue
    return found
