"""What an update owes to the entries that it does not touch: their links and their news."""

from datetime import datetime

import polars as pl

from sitemapkit.build.hreflang.alternates import Alternates
from sitemapkit.build.ledger import revisions
from sitemapkit.build.ledger.ledger import Page
from sitemapkit.build.run import Run
from sitemapkit.build.update import UrlSet, carry_over
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core.parallel import ordered_map
from sitemapkit.rules import dates, news


def carry_over_extensions(run: Run, touched: UrlSet, alternates: Alternates) -> None:
    """Keep the untouched entries, and bring them into the ledger if they may have to change."""
    taken, prefixes = run.ledger.height, run.previous.prefixes
    has_links = alternates.in_use or "xhtml" in prefixes
    carry_over(run, touched, everything=has_links or "news" in prefixes)
    if has_links and run.lines:
        alternates.read_back([page for page in run.ledger.pages if page.start >= taken])


def expire_news(run: Run, now: datetime) -> None:
    """Take the news blocks off the entries that have grown too old for them."""
    ledger = run.ledger

    def work(page: Page) -> revisions.Revision:
        places = (ledger.spill.get(page.facts)["news"] & ledger.is_live(page)).arg_true()
        xml = page.xml.get(places)
        published = dates.instant(pl.lit(extensions.news_dates(xml)))
        old = pl.select(published < now - news.MAX_AGE).to_series()
        xml = extensions.without_news(xml.filter(old))
        return revisions.revision(
            ledger, page, places.filter(old), entries.loc_of(xml), xml, entries.has_news(xml)
        )

    with_news = [page for page in ledger.pages if ledger.spill.get(page.facts)["news"].any()]
    revisions.apply(ledger, ordered_map(work, with_news))
