"""Pages that were shown in search: a floor for the share, and a way to stratify a sample."""

from collections.abc import Iterator

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context, Evidence, Source
from sitemapkit.coverage.keys import NO_KEYS, among, keys
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.stats.estimator import Estimate
from sitemapkit.coverage.store import StoredExport


class Impressions(Source):
    """The last month of lists. `wanted` is the sorted keys of their pages."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._exports = recent_lists(context)
        self.wanted = seen_keys(context)

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        shown = counts.groups.filter(among(counts.groups["key"], self.wanted))
        for name, seen in shown["group"].value_counts().iter_rows():
            size, newest = counts.sizes[name], self._exports[-1]
            floor, day = seen / size, day_of(newest.moment)
            estimate = Estimate(size, None, floor, 1, floor, 1)
            yield Evidence(name, "impressions", estimate, day, day, dated=bool(newest.day))


def recent_lists(context: Context) -> list[StoredExport]:
    """Return the site's lists from the 30 days up to its newest, the oldest first."""
    exports = context.store.exports("impressions", context.engine)
    ours = sorted(filter(context.survey.may_hold, exports), key=lambda each: each.moment)
    return [each for each in ours if each.moment >= ours[-1].moment - FRESH_DAYS * DAY]


def seen_keys(context: Context) -> pl.Series:
    """Return the keys of the pages with impressions, sorted."""
    found = (keys(context.store.rows(each)["url"]) for each in recent_lists(context))
    return pl.concat([NO_KEYS, *found]).sort()
