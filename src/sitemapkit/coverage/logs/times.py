"""The day, in UTC, of a time as web servers write it."""

from datetime import date

import polars as pl

_text = pl.col("time")
_ISO = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,]\d+)? ?(Z|[+-]\d\d:?\d\d|)$"
# Ten digits are the seconds, whether milliseconds, nanoseconds or a fraction follow.
_EPOCH = r"^(\d{10})(?:\d{3}){0,3}(?:\.\d+)?$"


def days_of(times: pl.Series) -> pl.Series:
    """Return each time's day, or null. A time with no zone is taken as UTC."""
    # Neighbouring lines mostly share their second.
    runs = times.rle().struct.unnest().rename({"value": "time"})
    day = pl.lit(None, pl.Date)
    days = runs.with_columns(day=day)
    for moment in (_common_log(), _iso(), _epoch()):
        if days["day"].null_count() > days["time"].null_count():
            days = days.with_columns(day=pl.col("day").fill_null(moment.dt.date()))
    plausible = pl.when(pl.col("day") >= date(1995, 1, 1)).then("day")
    return days.select(plausible).to_series().gather(times.rle_id())


def _common_log() -> pl.Expr:
    return _text.str.to_datetime("%d/%b/%Y:%H:%M:%S%.f %z", strict=False, cache=False)


def _iso() -> pl.Expr:
    zoned = _text.str.replace(_ISO, "${1}T${2}${3}").str.replace(r"(T[\d:]{8})Z?$", "${1}+00:00")
    return zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%z", strict=False, cache=False)


def _epoch() -> pl.Expr:
    return pl.from_epoch(_text.str.extract(_EPOCH).cast(pl.Int64, strict=False))
