"""Each URL's latest status, from any answer or table. Nothing is guessed for the others."""

from functools import lru_cache

import polars as pl

from sitemapkit.core.table import conform
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.evidence.status_tables import StatusTables, with_crawl_day
from sitemapkit.coverage.matching import with_columns_of
from sitemapkit.coverage.reasons import cause_of
from sitemapkit.coverage.spilled import Span

ANSWER_DAYS = 180  # an older answer says little of a page today
_KINDS = ("sample", "panel", "experiment", "listed")
_ROWS = pl.Schema(
    {
        "key": pl.UInt64(),
        "at": pl.Float64(),
        "dated": pl.Boolean(),
        "indexed": pl.Boolean(),
        "reason": pl.Categorical(),
        "last_crawl": pl.Date(),
        "canonical": pl.String(),
        "evidence": pl.Enum(["sample", "experiment", "listed", "table"]),
    }
)


_cause_of = lru_cache(maxsize=10_000)(cause_of)


class LatestStatuses:
    """It is false if no URL has a status."""

    def __init__(self, context: Context) -> None:
        self._answers = _answers(context)
        self._tables = StatusTables(context, ("last_crawl", "canonical"))
        self.bytes = self._tables.bytes

    def __bool__(self) -> bool:
        return bool(self._answers.height or self._tables)

    def joined(self, span: Span, rows: pl.DataFrame) -> pl.DataFrame:
        """Add to rows with a `key` in the span what `of` needs. Any thread may call it."""
        if not self:
            return rows
        latest = self._answers.filter(span.holds())
        for table in self._tables.each(span):
            marked = table.with_columns(evidence=pl.lit("table", _ROWS["evidence"]))
            typed = _typed(marked)
            latest = _latest(pl.concat([latest, typed])) if latest.height else typed
        checked = pl.when("dated").then((pl.col("at") // DAY).cast(pl.Int32).cast(pl.Date))
        found = latest.with_columns(checked=checked).drop("at", "dated")
        return with_columns_of(rows, found)

    def of(self, pages: pl.DataFrame) -> pl.DataFrame:
        """Return the columns about indexing, given rows of `joined`."""
        if not self:
            return pl.select(status=pl.repeat("unknown", pages.height))
        indexed, reason = pl.col("indexed"), pl.col("reason").cast(pl.String)
        status = pl.when(indexed).then(pl.lit("indexed")).when(~indexed).then(pl.lit("not-indexed"))
        missing = pages.select(pl.when(~indexed).then(reason.fill_null(""))).to_series()
        causes = {text: _cause_of(text) for text in missing.drop_nulls().unique()}
        return pages.select(
            "last_crawl",
            "canonical",
            "checked",
            pl.col("evidence").cast(pl.String),
            status=status.otherwise(pl.lit("unknown")),
            reason=pl.when(indexed.is_not_null() & (reason != "")).then(reason),
            cause=missing.replace_strict(causes, default=None, return_dtype=pl.String),
        )


def _answers(context: Context) -> pl.DataFrame:
    since = context.now - ANSWER_DAYS * DAY
    rows = context.store.observations(context.engine, context.survey.hosts, _KINDS, since)
    rows = rows.drop_nulls("value").unique("key", keep="last")  # a failed call changes nothing
    evidence = pl.col("kind").replace("panel", "sample")
    rows = rows.with_columns(indexed="value", dated=True, evidence=evidence)
    return _typed(with_crawl_day(rows))


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    return conform(rows, _ROWS).cast(dict(_ROWS.items()))


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep each key's last row. Tables of one day that disagree leave the status unknown."""
    key, at, indexed = pl.col("key"), pl.col("at"), pl.col("indexed")
    rows = rows.sort("key", maintain_order=True)
    if rows.select(((key == key.shift()) & (at < at.shift())).any()).item():
        rows = rows.sort("key", "at", maintain_order=True)
    is_tie = (key == key.shift()) & (at == at.shift())
    differs = (is_tie & indexed.ne_missing(indexed.shift())).fill_null(False)
    return rows.with_columns(pl.when(~differs).then(indexed)).filter(key.ne_missing(key.shift(-1)))
