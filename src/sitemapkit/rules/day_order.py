"""Whether 03/04/2026 is in March or in April. A whole column decides it, never one row."""

import re

import polars as pl

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.table import patch, present
from sitemapkit.rules import date_formats, dates

DATE_COLUMNS = (
    *("lastmod", "news_publication_date"),
    *("video_publication_date", "video_expiration_date"),
)

UNORDERED = "^ *[0-9]{1,2}[./-]"
_NO_DATE = r"^(?:0000-00-00|(?:NULL|\\N)$)"  # as MySQL and database dumps write it
_NUMERIC = f"^(?<a>[0-9]{{1,2}})(?<mark>[./-])(?<b>[0-9]{{1,2}})[./-]{date_formats.YEAR_AND_REST}"
_LETTERS = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DD": "%d", "M": "%m", "D": "%d"}
_REMEDY = "Pass --date-format DD/MM/YYYY or MM/DD/YYYY. To leave the dates out: --column {}="

_A, _B = pl.col("a").cast(pl.Int8), pl.col("b").cast(pl.Int8)
_AMBIGUOUS = _A.is_between(1, 12) & _B.is_between(1, 12) & (_A != _B)
_DAY_FIRST = _A.is_between(13, 31) & _B.is_between(1, 12)
_SIGNS = {
    "day first": _DAY_FIRST,
    "day first without dots": _DAY_FIRST & (pl.col("mark") != "."),
    "month first": _B.is_between(13, 31) & _A.is_between(1, 12),
    "ambiguous": _AMBIGUOUS,
    "ambiguous without dots": _AMBIGUOUS & (pl.col("mark") != "."),
    "perhaps year first": (pl.col("mark") == "-")
    & (pl.col("year").str.len_bytes() == len("26"))
    & pl.col("year").cast(pl.Int16).is_between(1, 31)
    & _B.is_between(1, 12),
}

Signs = dict[tuple[str, str], dict[str, tuple[int, str]]]
"""For a source and a column, the first row and value that show each sign."""


class DayOrder:
    """Rewrites dates in digits to have the year first. Any thread may call `apply`."""

    def __init__(self, date_format: str | None = None) -> None:
        self._format = date_format and _strptime_format(date_format)
        self._signs: Signs = {}

    def apply(
        self, rows: pl.DataFrame, source: str, all_seen: bool = False
    ) -> tuple[pl.DataFrame | None, Signs]:
        """Return the rows, and the signs of day or month first that they show, for `note`.

        Rows that do not show their order give None: bring them again once `all_seen`.
        """
        waits = False
        shown: Signs = {}
        for column in present(rows, DATE_COLUMNS):
            given = rows[column]
            if self._format:
                given = _by_format(given, self._format)
                rows = rows.with_columns(given)
            if _starts_with_years(given) or not given.str.contains(f"{UNORDERED}|{_NO_DATE}").any():
                continue
            given = given.set(given.str.contains(_NO_DATE).fill_null(False), None)
            rows, numeric = rows.with_columns(given), given.str.contains(UNORDERED)
            if not numeric.any():
                continue
            found = rows.select("line", given=given.str.strip_chars()).filter(numeric)
            texts, found = found["given"], found.filter(found["given"].is_first_distinct())
            parts = found.with_columns(found["given"].str.extract_groups(_NUMERIC).struct.unnest())
            if self._format:
                month_first = bool(re.search("%m.*%[de]", self._format))
            else:
                shown[source, column] = _signs(parts)
                signs = set((self._signs if all_seen else shown)[source, column])
                is_ambiguous = "ambiguous" in signs and not signs & {"day first", "month first"}
                waits |= not all_seen and (is_ambiguous or _is_unsettled(signs))
                month_first = "month first" in signs
            day, month = map(pl.col, "ba" if month_first else "ab")
            reordered = date_formats.joined(day, month)
            # One that does not exist is left for the report to quote, in a form that is not read.
            exists = reordered.str.head(len("2000-01-01")).str.contains(dates.VALID)
            unread = pl.col("given") + (" (month first)" if month_first else "")
            result = pl.when(exists).then(reordered).when(reordered.is_not_null()).then(unread)
            changed = parts.select(result.otherwise("given")).to_series()
            if found.height < len(texts):
                changed = texts.replace_strict(found["given"], changed)
            rows = rows.with_columns(patch(given, numeric, lambda _: changed))  # noqa: B023
        return None if waits else rows, shown

    def note(self, shown: Signs) -> None:
        """Remember what some rows showed."""
        for column, firsts in shown.items():
            known = self._signs.setdefault(column, {})
            known |= {sign: min(first, known.get(sign, first)) for sign, first in firsts.items()}

    def require_settled(self) -> None:
        """Once every row is seen, refuse a column that shows both orders, or neither."""
        for (source, column), signs in sorted(self._signs.items()):
            shown = {sign: f"{value!r} in row {line}" for sign, (line, value) in signs.items()}
            if {"day first", "month first"} <= signs.keys():
                raise SourceError(
                    f"{source}: {column} has the day first ({shown['day first']}) and also the "
                    f"month first ({shown['month first']}). {_REMEDY.format(column)}"
                )
            if "perhaps year first" in signs and "month first" not in signs:
                raise SourceError(
                    f"{source}: {column} may have the year first or last, as in "
                    f"{shown['perhaps year first']}. Pass --date-format YY-MM-DD, DD-MM-YY or "
                    f"MM-DD-YY. To leave the dates out: --column {column}="
                )
            if _is_unsettled(set(signs)):
                dots = " Dates with dots do not tell, since they always have the day first."
                raise SourceError(
                    f"{source}: no {column} shows whether the day or the month comes first, as in "
                    f"{shown['ambiguous without dots']}.{dots * ('day first' in signs)} "
                    f"{_REMEDY.format(column)}"
                )


def in_both_orders(texts: pl.Series) -> list[pl.Series]:
    """Return each text's day, or null: first if 03/04/2026 is in April, then if it is in March."""
    unordered = r"^([0-9]{1,2})(?:/([0-9]{1,2})/|-([0-9]{1,2})-([0-9]{4}))"
    dotted = (texts.str.replace(unordered, order) for order in ("$1.$2$3.$4", "$2$3.$1.$4"))
    days = (dates.repair(each).str.head(len("2000-01-01")) for each in dotted)
    return [each.str.to_date("%Y-%m-%d", strict=False) for each in days]


def _signs(parts: pl.DataFrame) -> dict[str, tuple[int, str]]:
    return {
        sign: found.row(0)
        for sign, test in _SIGNS.items()
        if (found := parts.filter(test).select("line", "given")).height
    }


def _is_unsettled(signs: set[str]) -> bool:
    """Dots mean day first everywhere, so they say nothing of a date with slashes."""
    deciding = {"day first without dots", "month first"}
    return "ambiguous without dots" in signs and not signs & deciding


def _strptime_format(given: str) -> str:
    format = given
    if re.fullmatch("(?i)dmy|mdy", given):
        format = "/".join(f"%{letter}" for letter in given.lower()).replace("%y", "%Y")
    elif "%" not in given:
        format = re.sub("|".join(_LETTERS), lambda found: _LETTERS[found[0]], given.upper())
    try:
        _by_format(pl.Series([""]), format)
        if all(re.search(f"%-?[{letters}]", format) for letters in ("Yy", "mbB", "de")):
            return format
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        pass
    raise ConfigError(
        f"--date-format {given!r} must name a day, a month and a year: write it as DD/MM/YYYY, "
        "or as in strptime, '%d/%m/%Y %H:%M'."
    )


def _by_format(given: pl.Series, format: str) -> pl.Series:
    time = "T%H:%M:%S" * bool(re.search("%-?[HITR]", format))
    zone = "%:z" * bool(time and re.search("%[:#]?z", format))
    parsed = given.str.strip_chars().str.to_datetime(format, strict=False)
    texts = parsed.dt.to_string(f"%Y-%m-%d{time}{zone}")
    return texts.set(texts.str.starts_with("0").fill_null(False), None).fill_null(given)


def _starts_with_years(given: pl.Series) -> bool:
    """Tell, without a search, that all dates start as those of this century do in ISO form."""
    return (given >= "200").all() and (given < "20:").all()  # a colon sorts right after 9
