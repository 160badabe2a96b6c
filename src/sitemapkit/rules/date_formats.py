"""Dates as people, mail headers, programs and spreadsheets spell them."""

import polars as pl

from sitemapkit.core.table import patch

_MONTH_NAMES = (
    *("jan(?:uary)?|янв(?:ар[ья])?", "feb(?:ruary)?|фев(?:р|рал[ья])?", "mar(?:ch)?|мар(?:та?)?"),
    *("apr(?:il)?|апр(?:ел[ья])?", "may|ма[йя]", "june?|июн[ья]?", "july?|июл[ья]?"),
    *("aug(?:ust)?|авг(?:уста?)?", "sep(?:t|tember)?|сен(?:т|тябр[ья])?"),
    *("oct(?:ober)?|окт(?:ябр[ья])?", "nov(?:ember)?|ноя(?:б|бр[ья])?"),
    "dec(?:ember)?|дек(?:абр[ья])?",
)
_MONTHS = {
    start: str(number)
    for number, starts in enumerate(
        (
            *("jan янв", "feb фев", "mar мар", "apr апр", "may май мая", "jun июн", "jul июл"),
            *("aug авг", "sep сен", "oct окт", "nov ноя", "dec дек"),
        ),
        1,
    )
    for start in starts.split()
}
# RFC 822's, and Moscow's.
_ZONES = {"UT": "Z", "EDT": "-04", "EST": "-05", "CDT": "-05", "CST": "-06", "MDT": "-06"}
_ZONES |= {"MST": "-07", "PDT": "-07", "PST": "-08", "MSK": "+03"}

_WEEKDAY = r"(?:\p{L}{2,11}\.?,?\s+)?"
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_NAME = rf"(?<month>{'|'.join(_MONTH_NAMES)})\.?"
YEAR_AND_REST = r"(?<year>[0-9]{4}|[0-9]{2})(?:\s*г(?:\.|ода)?)?,?(?<rest>(?:[\sT].*)?)$"
_FORMS = (
    rf"^{_DAY}\.(?<month>[0-9]{{1,2}})\.{YEAR_AND_REST}",
    rf"(?i)^{_WEEKDAY}{_DAY}[\s./-]+{_NAME}[\s,/-]+{YEAR_AND_REST}",
    rf"(?i)^{_WEEKDAY}{_NAME}\s+{_DAY},?\s+{YEAR_AND_REST}",
    rf"^(?<year>[0-9]{{4}})[/.](?<month>[0-9]{{1,2}})[/.]{_DAY}(?<rest>(?:[\sT].*)?)$",
    "^(?<year>(?:19|20)[0-9]{2})(?<month>[0-9]{2})(?<day>[0-9]{2})(?<rest>)$",
)
# Numbers count as dates only from the 1990s to this century's middle, so that an id seldom does.
_UNIX = r"^(?:[6-9]|1[0-9]|2[0-5])[0-9]{8}(?:[0-9]{3}|\.[0-9]+)?$"
_SERIAL = r"^(?:3[3-9]|4[0-9]|5[0-4])[0-9]{3}(?:[.,][0-9]+)?$"
_SERIAL_OF_1970 = 25_569


def year_first(texts: pl.Series) -> pl.Series:
    """Return each date as year-month-day and then its time; other text stays as it is.

    Dots mean day first. Slashes do not say, so `day_order` settles those for a whole column.
    """
    texts = patch(texts, texts.str.contains(_UNIX), _from_unix)
    texts = patch(texts, texts.str.contains(_SERIAL), _from_serial)
    for form in _FORMS:
        texts = patch(texts, texts.str.contains(form), lambda found: _reorder(found, form))  # noqa: B023
    return patch(texts, texts.str.contains(f" (?:{'|'.join(_ZONES)})$"), _with_offset)


def joined(day: pl.Expr, month: pl.Expr) -> pl.Expr:
    """Put a day and a month together with what `YEAR_AND_REST` found."""
    year = pl.col("year")
    century = (
        pl.when(year.str.len_bytes() > 2).then(pl.lit("")).when(year < "70").then(pl.lit("20"))
    )
    start = century.otherwise(pl.lit("19")) + year
    return pl.format("{}-{}-{}{}", start, month.str.zfill(2), day.str.zfill(2), "rest")


def _reorder(texts: pl.Series, form: str) -> pl.Series:
    month = pl.col("month").str.to_lowercase().str.head(3).replace(_MONTHS)
    parts = texts.str.extract_groups(form).struct.unnest()
    return parts.select(joined(pl.col("day"), month)).to_series()


def _with_offset(texts: pl.Series) -> pl.Series:
    return texts.str.replace(r"\w+$", "") + texts.str.extract(r"\w+$", 0).replace(_ZONES)


def _from_unix(texts: pl.Series) -> pl.Series:
    seconds = texts.str.replace(r"^([0-9]{9,10})(?:[0-9]{3}|\.[0-9]+)$", "$1").cast(pl.Int64)
    return (seconds * 1000).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S+00:00")


def _from_serial(texts: pl.Series) -> pl.Series:
    days = texts.str.replace(",", ".", literal=True).cast(pl.Float64) - _SERIAL_OF_1970
    times = ((days * 86_400).round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))
    return times.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00")
