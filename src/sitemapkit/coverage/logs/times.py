"""Times as web servers write them."""

from datetime import UTC, datetime

import polars as pl

_EARLIEST = int(datetime(1995, 1, 1, tzinfo=UTC).timestamp())
_text = pl.col("time")
_ISO = r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,]\d+)? ?(Z|[+-]\d\d:?\d\d|)$"
# Ten digits are the seconds, whether milliseconds, nanoseconds or a fraction follow.
_EPOCH = r"^(\d{10})(?:\d{3}){0,3}(?:\.\d+)?$"


def seconds_of(times: pl.Series) -> pl.Series:
    """Return each time in whole seconds since 1970, or null. One with no zone is taken as UTC."""
    # Neighbouring lines mostly share their second.
    runs = times.rle().struct.unnest().rename({"value": "time"})
    runs = runs.with_columns(second=pl.lit(None, pl.Int64))
    second = pl.col("second")
    for moment in (_common_log(), _iso(), _epoch()):
        if runs["second"].null_count() > runs["time"].null_count():
            runs = runs.with_columns(second.fill_null(moment.dt.epoch("s")))
    return runs.select(pl.when(second >= _EARLIEST).then(second)).to_series().gather(times.rle_id())


def _common_log() -> pl.Expr:
    return _text.str.to_datetime("%d/%b/%Y:%H:%M:%S%.f %z", strict=False, cache=False)


def _iso() -> pl.Expr:
    zoned = _text.str.replace(_ISO, "${1}T${2}${3}").str.replace(r"(T[\d:]{8})Z?$", "${1}+00:00")
    return zoned.str.to_datetime("%Y-%m-%dT%H:%M:%S%z", strict=False, cache=False)


def _epoch() -> pl.Expr:
    return pl.from_epoch(_text.str.extract(_EPOCH).cast(pl.Int64, strict=False))
