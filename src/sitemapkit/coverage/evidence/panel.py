"""The random sample in a store of format 1, which counts until its answers are 30 days old."""

from collections.abc import Iterator

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import (
    KNOWN,
    Context,
    Evidence,
    Source,
    difference_from,
    point_at,
)
from sitemapkit.coverage.evidence.impressions import seen_keys
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.stats.draws import FRESH_DAYS, has_jumped
from sitemapkit.coverage.stats.estimator import Estimate, Tally, combine, estimate


class Panel(Source):
    """It was drawn at different rates from the pages with impressions and from the others."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        since = context.now - FRESH_DAYS * DAY
        rows = context.store.observations(context.engine, context.survey.hosts, ["panel"], since)
        rows = rows.sort(pl.col("value").is_not_null(), "at", maintain_order=True)
        self._rows = rows.unique("key", keep="last").rename({"value": "indexed"})
        self.wanted = self._rows["key"]

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        if self._rows.is_empty():
            return
        listed = self._rows.join(counts.groups, "key").sort("key")
        listed = listed.with_columns(seen=seen_keys(self.context).has(listed["key"]))
        shown = counts.seen
        for (name,), rows in listed.partition_by("group", as_dict=True).items():
            if rows["indexed"].count():
                sizes = {True: shown[name], False: counts.sizes[name] - shown[name]}
                yield self._section(name, sizes, rows)

    def _section(self, name: str, sizes: dict[bool, int], rows: pl.DataFrame) -> Evidence:
        found, trend = _estimate(sizes, rows), self.context.trend(name, "sample")
        newest = rows.select(pl.max("at")).item()
        saved = next((point for point in trend if point.date == day_of(newest)), None)
        if saved and not found.low <= saved.share <= found.high:
            # That day's run found a sudden change, and set the older answers aside.
            last_run = rows.filter(pl.col("at") > newest - DAY / 2)
            if last_run["indexed"].count():
                found, rows = _estimate(sizes, last_run), last_run
        if trend and has_jumped(trend[-1].urls, found.size):
            found = found.with_size(trend[-1].urls).resized(sum(sizes.values()))
        known = rows.drop_nulls("indexed")
        first, last = (day_of(at) for at in known["at"].sort()[[0, -1]])
        earlier = [point for point in trend if point.date < last]
        then = point_at(earlier, self.context.period_start(last)) if earlier else None
        stratum_size = pl.when("seen").then(sizes[True]).otherwise(sizes[False])
        return Evidence(
            name,
            "sample",
            found.supported(),
            first,
            last,
            sample=known.height,
            unknown=rows.height - known.height,
            exact=known.height == found.size,
            difference=difference_from(then, found) if then else None,
            since=then.date if then else None,
            trend=trend,
            rows=known.with_columns(weight=stratum_size / pl.len().over("seen"))[KNOWN.names()],
        )


def _estimate(sizes: dict[bool, int], rows: pl.DataFrame) -> Estimate:
    answers = {seen: rows.filter(seen=seen)["indexed"].to_list() for seen in sizes}
    return combine(
        estimate(Tally(size, *map(answers[seen].count, (True, False, None))))
        for seen, size in sizes.items()
        if size
    )
