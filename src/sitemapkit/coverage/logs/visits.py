"""What crawlers' hits say about the URLs of the sitemaps.

A visit explains and is never a status. "Never visited" holds only for the days that logs cover.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from sitemapkit.coverage.crawls.matching import EXAMPLES, SectionReach, match

# Every crawler must read these, so a visit to them is no waste.
_FOR_CRAWLERS = r"/robots\.txt$|sitemap[^/]*\.xml(?:\.gz)?$"


@dataclass(frozen=True)
class VisitSummary:
    """One crawler's `visits` to the site. `outside` of them went to URLs that no sitemap lists.

    `is_verified` is false if any visit is known from its user agent alone.
    """

    crawler: str
    sections: tuple[SectionReach, ...]
    section_visits: Mapping[str, int]
    visits: int
    outside: int
    outside_urls: int
    outside_examples: tuple[tuple[str, int], ...]
    is_verified: bool


def daily_visits(hits: pl.DataFrame) -> pl.DataFrame:
    """Return `crawler`, `url`, `day` and the number of `visits`."""
    return _genuine(hits).group_by("crawler", "url", "day").len("visits")


def visits_by_url(hits: pl.DataFrame, crawler: str) -> pl.DataFrame:
    """Return `url`, `visits` and `last_visit` for each URL that one crawler fetched."""
    own = _genuine(hits).filter(pl.col("crawler") == crawler)
    return own.group_by("url").agg(visits=pl.len(), last_visit=pl.col("day").max())


def summarise(pages: Iterable[pl.DataFrame], hits: pl.DataFrame, crawler: str) -> VisitSummary:
    """Set one crawler's hits against the sitemaps, which come as frames of `loc` and `section`."""
    found = match(pages, visits_by_url(hits, crawler))
    inside = dict(found.listed.group_by("section").agg(pl.col("visits").sum()).iter_rows())
    outside = found.unlisted.filter(~pl.col("url").str.contains(_FOR_CRAWLERS))
    outside_visits = int(outside["visits"].sum())
    most = outside.sort("visits", "url", descending=[True, False]).head(EXAMPLES)
    checked = _genuine(hits).filter(pl.col("crawler") == crawler)["verified"]
    return VisitSummary(
        crawler,
        found.sections,
        {section.name: inside.get(section.name, 0) for section in found.sections},
        visits=sum(inside.values()) + outside_visits,
        outside=outside_visits,
        outside_urls=outside.height,
        outside_examples=tuple(most.select("url", "visits").iter_rows()),
        is_verified=len(checked) > 0 and not checked.has_nulls(),
    )


def _genuine(hits: pl.DataFrame) -> pl.DataFrame:
    return hits.filter(pl.col("verified").ne_missing(False))
