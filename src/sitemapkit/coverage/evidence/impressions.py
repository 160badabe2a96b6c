"""Pages that were shown in search: a floor for the share, and a way to stratify a sample."""

from collections.abc import Iterator
from itertools import chain

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context, Evidence, Source
from sitemapkit.coverage.evidence.status_tables import KEYED
from sitemapkit.coverage.keys import NO_KEYS, keys
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.spilled import KeyRanges
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.stats.estimator import Estimate
from sitemapkit.coverage.store import StoredExport


class Impressions(Source):
    """The last month of lists. It needs counts that were made with `seen_keys`."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._exports = recent_lists(context)

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        for name, seen in counts.seen.items():
            if not seen:
                continue
            size, newest = counts.sizes[name], self._exports[-1]
            floor, day = seen / size, day_of(newest.moment)
            estimate = Estimate(size, None, floor, 1, floor, 1)
            yield Evidence(name, "impressions", estimate, day, day, dated=bool(newest.day))


def recent_lists(context: Context) -> list[StoredExport]:
    """Return the site's lists from the 30 days up to its newest, the oldest first."""
    exports = context.store.exports("impressions", context.engine)
    ours = sorted(filter(context.survey.may_hold, exports), key=lambda each: each.moment)
    return [each for each in ours if each.moment >= ours[-1].moment - FRESH_DAYS * DAY]


def seen_keys(context: Context) -> KeyRanges:
    """Return the keys of the pages with impressions."""
    found = (
        rows if "key" in rows.columns else keys(rows["url"]).to_frame()
        for each in recent_lists(context)
        for rows in context.store.parts(each, ["key" if KEYED in each.facts else "url"])
    )
    return KeyRanges(context.survey.spill, chain([NO_KEYS.to_frame()], found))
