"""Dates: kept as precise as they came, and never invented."""

import re
import zoneinfo
from datetime import datetime, tzinfo

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.table import by_distinct, patch
from sitemapkit.rules import date_formats

_LEAP_YEAR = "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:[2468][048]|[13579][26])00)"
_DAY = (
    "(?:[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])"
    f"|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31)|{_LEAP_YEAR}-02-29)"
)
_TIME = r"T(?:[01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](?:\.[0-9]{1,9})?"
_OFFSET = "[+-](?:(?:0[0-9]|1[0-3]):[0-5][0-9]|14:00)"
# The forms that the W3C note, the schema and Google all accept, on days that exist.
VALID = f"^{_DAY}(?:{_TIME}(?:Z|{_OFFSET}))?$"

_LACKS_LAST_00 = "(?::[0-9.]+[+-][0-9]{2}|[0-9]T[0-9]{2}:[0-9]{2})$"
_ISO_LIKE = (
    r"(?i)^(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})"
    r"(?:(?:T|,?\s+(?:at\s+|в\s+)?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2}(?:[.,][0-9]{1,9})?))?(?:\s*(?<half>[AP])M)?)?"
    r"\s*(?:(?<utc>Z|UTC|GMT)|(?:UTC|GMT)?(?<sign>[+-])(?<hours>[0-9]{1,2}?)(?::?(?<minutes>[0-9]{2}))?)?$"
)


def zone_name(timezone: str | tzinfo | None) -> str | None:
    """Return a zone object's IANA name, or its offset if that is fixed."""
    if not isinstance(timezone, tzinfo):
        return timezone
    if timezone.utcoffset(None) is None:
        return str(timezone)
    return datetime(2000, 1, 1, tzinfo=timezone).isoformat().removeprefix("2000-01-01T00:00:00")


def check_timezone(timezone: str | None) -> None:
    """Refuse a zone that is neither an IANA name nor an offset."""
    if timezone is None or re.fullmatch(_OFFSET, timezone):
        return
    try:
        zoneinfo.ZoneInfo(timezone)
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(timezone)
    except (KeyError, ValueError, OSError, pl.exceptions.PolarsError):
        raise ConfigError(
            f"--timezone {timezone!r} is unknown. Give a name such as Europe/Moscow or UTC, "
            "or an offset such as +03:00."
        ) from None


def repair(given: pl.Series, timezone: str | None = None) -> pl.Series:
    """Return each date in a valid form, or null. A time with no zone takes `timezone`, or goes."""

    def convert(odd: pl.Series) -> pl.Series:
        return by_distinct(odd, lambda texts: _convert(texts.str.strip_chars(), timezone))

    return patch(given, ~given.str.contains(VALID), convert)


def instant(dates: pl.Expr) -> pl.Expr:
    """Return valid dates as times that can be compared. A day stands for its start in UTC."""
    day, whole = len("2000-01-01"), len("2000-01-01T00:00:00")
    full = pl.when(dates.str.len_bytes() == day).then(dates + "T00:00:00Z").otherwise(dates)
    # A fixed width is parsed eight times as fast, and what follows it has few values.
    clock = full.str.head(whole).str.to_datetime("%Y-%m-%dT%H:%M:%S", strict=False, cache=False)
    rest = "1970-01-01T00:00:00" + full.str.slice(whole)
    shift = rest.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", strict=False)
    return shift + (clock - pl.datetime(1970, 1, 1))


def _convert(texts: pl.Series, timezone: str | None) -> pl.Series:
    # Databases differ from the W3C form only by a space, a short offset or no seconds.
    near = texts.str.replace(" ", "T", literal=True)
    near = patch(near, near.str.contains(_LACKS_LAST_00), lambda short: short + ":00")
    odd = ~near.str.contains(VALID)
    return patch(near, odd, lambda few: _convert_any(few, texts.filter(odd), timezone))


def _convert_any(near: pl.Series, texts: pl.Series, timezone: str | None) -> pl.Series:
    far = ~near.str.contains(f"^{_DAY}{_TIME}$")
    dates = patch(near, far, lambda _: _from_parts(date_formats.year_first(texts.filter(far))))
    dates = patch(
        dates, dates.str.contains(f"^{_DAY}{_TIME}$"), lambda local: _zoned(local, timezone)
    )
    return dates.set(~dates.str.contains(VALID).fill_null(True), None)


def _from_parts(texts: pl.Series) -> pl.Series:
    part = pl.col
    day = pl.format("{}-{}-{}", "year", part("month").str.zfill(2), part("day").str.zfill(2))
    second = part("second").str.replace(",", ".", literal=True).fill_null("00")
    offset = part("sign") + part("hours").str.zfill(2) + ":" + part("minutes").fill_null("00")
    zone = pl.when(part("utc").is_not_null()).then(pl.lit("Z")).otherwise(offset).fill_null("")
    half, hour = part("half").str.to_uppercase(), part("hour").cast(pl.Int8)
    is_24_hour = half.is_null() | (hour > 12)
    hour = pl.when(is_24_hour).then(hour).otherwise(hour % 12 + (half == "P") * 12)
    time = pl.format("T{}:{}:{}{}", hour.cast(pl.String).str.zfill(2), "minute", second, zone)
    parts = texts.str.extract_groups(_ISO_LIKE).struct.unnest()
    return parts.select(day + time.fill_null("")).to_series()


def _zoned(local: pl.Series, timezone: str | None) -> pl.Series:
    day = local.str.head(len("2000-01-01"))
    if timezone is None:
        return day
    if timezone[0] in "+-":
        return local + timezone
    # An hour that the clocks repeat or skip has no one offset, so only its day is known.
    times = local.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f")
    zoned = times.dt.replace_time_zone(timezone, ambiguous="null", non_existent="null")
    return (local + zoned.dt.to_string("%:z")).fill_null(day)
