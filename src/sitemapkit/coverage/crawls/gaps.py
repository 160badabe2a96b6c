"""Where a crawl and the sitemaps disagree."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from sitemapkit.coverage.crawls.matching import SectionReach, match


@dataclass(frozen=True)
class Gaps:
    """Each section's URLs that the crawl never reached, and the indexable pages in no sitemap."""

    sections: tuple[SectionReach, ...]
    unlisted: pl.Series


def find_gaps(pages: Iterable[pl.DataFrame], crawl: pl.DataFrame) -> Gaps:
    """Set a crawl's rows against the sitemaps, which come as frames of `loc` and `section`."""
    if crawl["depth"].count():
        # A crawler that is also given the sitemaps lists their unlinked URLs, with no depth.
        crawl = crawl.filter(pl.col("depth").is_not_null())
    found = match(pages, crawl.select("url", "indexable"))
    return Gaps(found.sections, found.unlisted.filter("indexable")["url"])
