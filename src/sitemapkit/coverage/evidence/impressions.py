"""Which pages were shown in search. That splits each section into two strata."""

from collections.abc import Sequence

import polars as pl

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.stats.population import NO_KEYS
from sitemapkit.coverage.stats.sampler import FRESH_DAYS
from sitemapkit.coverage.store import Export


def latest_impressions(exports: Sequence[Export]) -> list[tuple[Export, pl.Series]]:
    """Return each site's last month of lists of pages with impressions, and their keys."""
    ordered = sorted(exports, key=lambda each: each.moment)
    since = {each.site: each.moment - FRESH_DAYS * DAY for each in ordered}
    return [(e, keys(e.rows["url"])) for e in reversed(ordered) if e.moment >= since[e.site]]


def seen_keys(impressions: Sequence[tuple[Export, pl.Series]]) -> pl.Series:
    """Return the keys of all pages with impressions, sorted."""
    return pl.concat([NO_KEYS, *(found for _, found in impressions)]).sort()
