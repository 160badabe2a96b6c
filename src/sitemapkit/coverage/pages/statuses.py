"""Each URL's latest status, from any answer or table. Nothing is guessed for the others."""

import polars as pl

from sitemapkit.core.table import conform
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.evidence.statuses import needed_tables, stored_rows
from sitemapkit.coverage.matching import Lookup
from sitemapkit.coverage.reasons import cause_of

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
        "evidence": pl.Categorical(),
    }
)


class LatestStatuses:
    """Holds one row for each URL that has a status."""

    def __init__(self, context: Context) -> None:
        rows = _latest(_answers(context))
        for export in needed_tables(context):
            parts = stored_rows(context.store, export)
            marked = (_typed(part.with_columns(evidence=pl.lit("table"))) for part in parts)
            rows = _latest(pl.concat([rows, *marked]))
        self._by_key = Lookup(rows)
        reasons = ["", *rows["reason"].drop_nulls().unique()]
        self._causes = {reason: cause_of(reason) for reason in reasons}

    def of(self, keys: pl.Series) -> pl.DataFrame:
        """Return the columns about indexing for these keys. Any thread may call it."""
        if self._by_key.rows.is_empty():
            return pl.select(status=pl.repeat("unknown", len(keys)))
        indexed, reason = pl.col("indexed"), pl.col("reason").cast(pl.String)
        cause = reason.fill_null("").replace_strict(self._causes, return_dtype=pl.String)
        status = pl.when(indexed).then(pl.lit("indexed")).when(~indexed).then(pl.lit("not-indexed"))
        # Most URLs of a large site have no status, so only the others are worded.
        found = self._by_key.places(keys)
        known = self._by_key.rows[found.drop_nulls()].select(
            "last_crawl",
            "canonical",
            pl.col("evidence").cast(pl.String),
            status=status,
            reason=pl.when(indexed.is_not_null() & (reason != "")).then(reason),
            cause=pl.when(~indexed).then(cause),
            checked=pl.when("dated").then((pl.col("at") // DAY).cast(pl.Int32).cast(pl.Date)),
        )
        is_known = found.is_not_null()
        places = pl.select(pl.when(is_known).then(is_known.cum_sum() - 1)).to_series()
        rows = pl.DataFrame([column.gather(places) for column in known])
        return rows.with_columns(pl.col("status").fill_null("unknown"))


def _answers(context: Context) -> pl.DataFrame:
    since = context.now - ANSWER_DAYS * DAY
    rows = context.store.observations(context.engine, context.survey.hosts, _KINDS, since)
    rows = rows.drop_nulls("value").unique("key", keep="last")  # a failed call changes nothing
    evidence = pl.col("kind").replace("panel", "sample")
    return _typed(rows.with_columns(indexed="value", dated=True, evidence=evidence))


def _typed(rows: pl.DataFrame) -> pl.DataFrame:
    if rows.schema.get("last_crawl") == pl.String:
        day = pl.col("last_crawl").str.head(10).str.to_date("%Y-%m-%d", strict=False)
        rows = rows.with_columns(pl.when(day.dt.year() > 1970).then(day))  # 1970 stands for never
    return conform(rows, _ROWS).cast(dict(_ROWS.items()))


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    """Keep each key's last row. Tables of one day that disagree leave the status unknown."""
    key, at, indexed = pl.col("key"), pl.col("at"), pl.col("indexed")
    rows = rows.sort("key", "at", maintain_order=True)
    is_tie = (key == key.shift()) & (at == at.shift())
    differs = (is_tie & indexed.ne_missing(indexed.shift())).fill_null(False)
    return rows.with_columns(pl.when(~differs).then(indexed)).filter(key.ne_missing(key.shift(-1)))
