"""The tables of statuses that a report needs, to be read a span of keys at a time."""

from collections.abc import Iterator, Sequence

import polars as pl

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.engines.snapshots import REPLACED_BY, without_replaced
from sitemapkit.coverage.evidence.base import Context, end_of
from sitemapkit.coverage.keys import keys
from sitemapkit.coverage.spilled import KeyRanges, Span, map_within_memory
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.store import StoredExport

# The newest tables are read whatever their age, since one section's may be older than another's.
TABLES_ALWAYS_READ = 12
KEYED = "keyed"
"""The fact that marks a table which is stored with its keys. Its value is the number of rows."""


class StatusTables:
    """The site's needed tables, with `key`, `indexed`, `reason` and those `details` they have."""

    def __init__(self, context: Context, details: Sequence[str] = ()) -> None:
        self._context = context
        self._exports = needed_tables(context)
        columns = ["indexed", "reason", "day", *details]
        self._tables = {each.digest: self._load(each, columns) for each in self._exports}
        # Tables are merged one by one, so only a few are in memory at once.
        self.bytes = sum(sorted(table.bytes for table in self._tables.values())[-4:])

    def __bool__(self) -> bool:
        return bool(self._exports)

    def each(self, span: Span) -> Iterator[pl.DataFrame]:
        """Yield each table's rows, the oldest table first, with the time `at` of each status."""
        for export in self._exports:
            rows, at = self._tables[export.digest].get(span), pl.lit(export.moment, pl.Float64)
            if last := export.facts.get(REPLACED_BY):
                known = self._tables[last.digest].get(span).drop_nulls("indexed")
                rows = rows.join(known, "key", how="semi", maintain_order="left")
            if "day" in rows.columns:
                at = (pl.col("day").cast(pl.Float64) * DAY).fill_null(at)
            yield rows.with_columns(at=at, dated=bool(export.day), by_outcome=export.by_outcome)

    def _load(self, export: StoredExport, columns: list[str]) -> KeyRanges:
        naming = "key" if KEYED in export.facts else "url"
        parts = self._context.store.parts(export, [naming, *columns])
        return KeyRanges(self._context.survey.spill, map_within_memory(_narrowed, parts))


def _narrowed(rows: pl.DataFrame) -> pl.DataFrame:
    if "url" in rows.columns:
        rows = rows.with_columns(keys(rows["url"])).drop("url")
    return with_crawl_day(rows.with_columns(pl.col("reason").cast(pl.Categorical).fill_null("")))


def with_crawl_day(rows: pl.DataFrame) -> pl.DataFrame:
    """Make `last_crawl` a date, if it is an engine's text."""
    if rows.schema.get("last_crawl") != pl.String:
        return rows
    day = pl.col("last_crawl").str.head(10).str.to_date("%Y-%m-%d", strict=False)
    return rows.with_columns(pl.when(day.dt.year() > 1970).then(day))  # 1970 stands for never


def needed_tables(context: Context) -> list[StoredExport]:
    """Return the site's tables near the two ends of the period, and its newest few."""
    exports = context.store.exports("statuses", context.engine)
    exports = sorted(filter(context.survey.may_hold, exports), key=lambda each: each.moment)
    if not exports:
        return []
    newest, start = exports[-1].moment, period_start(context, exports)
    exports = without_replaced(exports, start)
    whole = [each.moment for each in exports if not each.by_outcome] or [newest]
    then = max((moment for moment in whole if moment <= start), default=whole[0])
    return [
        each
        for place, each in enumerate(exports, -len(exports))
        if place >= -TABLES_ALWAYS_READ
        or any(0 <= end - each.moment <= FRESH_DAYS * DAY for end in (newest, then))
    ]


def period_start(context: Context, exports: Sequence[StoredExport]) -> float:
    """Return the moment that the newest of these tables is compared with."""
    return end_of(context.period_start(day_of(max(each.moment for each in exports))))
