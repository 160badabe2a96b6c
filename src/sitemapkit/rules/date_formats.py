"""Dates as people, programming languages, servers and spreadsheets write them."""

from collections import defaultdict
from functools import cache

import polars as pl

from sitemapkit.core.table import patch

_LANGUAGES = "en en_GB ru uk be kk az tr uz de fr es it pt nl pl cs ro sv da fi id bg el"
# RFC 822's, and others that have one meaning. With any other zone, only the day is known.
_ZONES = {"UT": "Z", "EDT": "-04", "EST": "-05", "CDT": "-05", "CST": "-06", "MDT": "-06"}
_ZONES |= {"MST": "-07", "PDT": "-07", "PST": "-08", "MSK": "+03", "AZT": "+04", "TRT": "+03"}
_ZONES |= {"WET": "Z", "WEST": "+01", "CET": "+01", "CEST": "+02", "EET": "+02", "EEST": "+03"}
_ZONES |= {"JST": "+09", "KST": "+09", "UTC": "Z", "GMT": "Z"}

_ZONE = r"(?:[A-Z]{3,5}|UT|[A-Z][a-z]+/[\w/-]+)$"
_CLOCK = r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
# Each turns one tool's form into a common one. They apply in order.
_REWRITES = (
    (r"^\\?/Date\(([0-9]+)(?:[+-][0-9]{4})?\)\\?/$", "$1"),  # .NET's JSON
    (r" m=[+-][0-9.]+$|\[[\w/+:-]+\]$", ""),  # Go's monotonic clock, and Java's zone
    (r"([+-][0-9]{4}) \([^()]+\)$", "$1"),  # JavaScript's zone
    (r"( [+-][0-9]{4}) (?:[A-Za-z]+|[+-][0-9]+)$", "$1"),  # Go names the zone after its offset
    (r"(:[0-9.]+) [A-Z]{3,5}( [+-][0-9]{2}:[0-9]{2})$", "$1$2"),  # Rails names it before
    (r"^([0-9]{9,10}) [+-][0-9]{4}$", "$1"),  # git's raw form
    (r"^([0-9]{4})-c[ıiuü] il,? ([0-9]{1,2} \p{L}+)", "$2 $1"),  # Azerbaijani: 2026-cı il 4 mart
    (r"-c[ıiuü] il\b", ""),
    ("İ", "i"),  # its usual lower case is two characters
    (", midnight$", " 00:00"),  # Django
    (", noon$", " 12:00"),
    (r"( [0-9]{4}(?: г\.)?),? \p{L}{4,}(?: \p{L}{4,})?$", "$1"),  # a weekday after the date
    # date, ctime, git and Java put the year after the time.
    (
        rf"^(.*\p{{L}}.*?) ({_CLOCK}(?: [AP]M)?(?: \S+)?) ([0-9]{{4}})( [+-][0-9]{{4}})?$",
        "$1 $3 $2$4",
    ),
    (r"^\[?([0-9]{2}/\w{3}/[0-9]{4}):([^\]]*)\]?$", "$1 $2"),  # an access log
    (r"^([0-9]{8})T?([0-9]{2})([0-9]{2})([0-9]{2})(Z|[+-][0-9]{2,4})?$", "${1}T$2:$3:$4$5"),
    (r" ([0-9]{2})\.([0-9]{2})\.([0-9]{2}(?:\.[0-9]+)?(?: .*)?)$", " $1:$2:$3"),  # Oracle
    (r"^([0-9]{4})(?:[:年년]|\.) ?([0-9]{1,2})[:月월.] ?([0-9]{1,2})[日일.]?", "$1/$2/$3"),
    (r"(?i)\b([ap])\.m\.", "${1}M"),
    (r" (?:de|del|of|à|um|alle|às|a las|о|-) | Uhr$", " "),
)
_NEEDS_REWRITING = "|".join(f"(?:{form})" for form, _ in _REWRITES)

_WEEKDAY = r"(?:[\p{L}-]{2,15}\.?,?\s+)?"
_DAY = "(?<day>[0-9]{1,2})(?:st|nd|rd|th|er|º)?"
_NAME = r"(?<month>\p{L}{3,12})\.?"
YEAR_AND_REST = (
    r"(?<year>[0-9]{4}|[0-9]{2})(?:\s*(?:г|года|р|року|r|ж)\.?)?,?(?<rest>(?:[\sT].*)?)$"
)
_FORMS = (
    rf"^{_DAY}\. ?(?<month>[0-9]{{1,2}})\. ?{YEAR_AND_REST}",
    rf"(?i)^{_WEEKDAY}{_DAY}[\s./-]+{_NAME}[\s,/-]+{YEAR_AND_REST}",
    rf"(?i)^{_WEEKDAY}{_NAME}\s+{_DAY},?\s+{YEAR_AND_REST}",
    rf"^(?<year>[0-9]{{4}})[/.](?<month>[0-9]{{1,2}})[/.]{_DAY}(?<rest>(?:[\sT].*)?)$",
    "^(?<year>(?:19|20)[0-9]{2})(?<month>[0-9]{2})(?<day>[0-9]{2})(?<rest>(?:T.*)?)$",
)
# Numbers count as dates only from the 1990s to this century's middle, so that an id seldom does.
_UNIX = r"^((?:[6-9]|1[0-9]|2[0-5])[0-9]{8})(?:(?:[0-9]{3}){1,3}|\.[0-9]+)?$"
_SERIAL = r"^(?:3[3-9]|4[0-9]|5[0-4])[0-9]{3}(?:[.,][0-9]+)?$"
_SERIAL_OF_1970 = 25_569


def year_first(texts: pl.Series) -> pl.Series:
    """Return each date as year-month-day and then its time; other text stays as it is.

    Dots mean day first. Slashes do not say, so `day_order` decides those for a whole column.
    """
    has_odd_spaces = texts.str.contains(r"\s\s|[\s&&[^ ]]")
    texts = patch(texts, has_odd_spaces, lambda few: few.str.replace_all(r"\s+", " "))
    texts = patch(texts, texts.str.contains(_NEEDS_REWRITING), _rewritten)
    texts = patch(texts, texts.str.contains(_UNIX), _from_unix)
    texts = patch(texts, texts.str.contains(_SERIAL), _from_serial)
    for form in _FORMS:
        texts = patch(texts, texts.str.contains(form), lambda found: _reorder(found, form))  # noqa: B023
    return patch(texts, texts.str.contains(f":.* {_ZONE}"), _with_offset)


def joined(day: pl.Expr, month: pl.Expr) -> pl.Expr:
    """Put a day and a month together with what `YEAR_AND_REST` found."""
    year = pl.col("year")
    century = pl.when(year < "70").then(pl.lit("20")).otherwise(pl.lit("19"))
    start = (century + year).str.tail(len("2000"))
    return pl.format("{}-{}-{}{}", start, month.str.zfill(2), day.str.zfill(2), "rest")


@cache
def _month_numbers(languages: str) -> dict[str, str]:
    """Map names of months to their numbers. A name that languages disagree on is left out."""
    from babel import Locale

    full, starts = defaultdict(set), defaultdict(set)
    for language in languages.split():
        for months in Locale.parse(language).months.values():
            for number, name in (*months["wide"].items(), *months["abbreviated"].items()):
                full[name.lower().rstrip(".")].add(number)
                starts[name.lower()[:3]].add(number)
    return {name: str(min(found)) for name, found in (starts | full).items() if len(found) == 1}


def _reorder(texts: pl.Series, form: str) -> pl.Series:
    parts = texts.str.extract_groups(form).struct.unnest()
    month = parts["month"].str.to_lowercase()
    for languages in ("en", _LANGUAGES):  # each language takes time to load
        if month.str.contains(r"\p{L}").any():
            month = month.replace(_month_numbers(languages))
    return parts.select(joined(pl.col("day"), pl.lit(month))).to_series()


def _rewritten(texts: pl.Series) -> pl.Series:
    for form, replacement in _REWRITES:
        texts = texts.str.replace_all(form, replacement)
    return texts


def _with_offset(texts: pl.Series) -> pl.Series:
    offsets = texts.str.extract(_ZONE, 0).replace_strict(_ZONES, default=None)
    return (texts.str.replace(_ZONE, "") + offsets).fill_null(texts.str.extract("^[0-9-]*", 0))


def _from_unix(texts: pl.Series) -> pl.Series:
    seconds = texts.str.extract(_UNIX).cast(pl.Int64)
    return (seconds * 1000).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S+00:00")


def _from_serial(texts: pl.Series) -> pl.Series:
    days = texts.str.replace(",", ".", literal=True).cast(pl.Float64) - _SERIAL_OF_1970
    times = ((days * 86_400).round().cast(pl.Int64) * 1000).cast(pl.Datetime("ms"))
    return times.dt.to_string("%Y-%m-%dT%H:%M:%S").str.strip_suffix("T00:00:00")
