"""What an update owes to the entries that it does not touch: their links and their news."""

from datetime import datetime

import polars as pl

from sitemapkit.build.ledger import revisions
from sitemapkit.build.ledger.ledger import Page
from sitemapkit.build.run import Run
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core.parallel import ordered_map
from sitemapkit.rules import dates, news


def expire_news(run: Run, now: datetime) -> None:
    """Take the news blocks off the entries that have grown too old for them."""
    ledger, editable = run.ledger, run.editable()

    def work(page: Page) -> revisions.Revision:
        places = (ledger.spill.get(page.facts)["news"] & ledger.is_live(page)).arg_true()
        xml = editable(page.xml.get(places))
        published = dates.instant(pl.lit(extensions.news_dates(xml)))
        old = pl.select(published < now - news.MAX_AGE).to_series()
        xml = extensions.without_news(xml.filter(old))
        return revisions.revision(
            ledger, page, places.filter(old), entries.loc_of(xml), xml, entries.has_news(xml)
        )

    with_news = [page for page in ledger.pages if ledger.spill.get(page.facts)["news"].any()]
    revisions.apply(ledger, ordered_map(work, with_news))
