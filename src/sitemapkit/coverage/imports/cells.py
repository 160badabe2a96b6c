"""Columns of URLs, counts and dates. A cell that cannot be read stops the import."""

import re

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.rules import day_order
from sitemapkit.tables.numbers import whole_numbers
from sitemapkit.tables.table import Table

URL = r"(?i)^https?://[^\s/]"


def matches(cells: pl.Series, pattern: str) -> pl.Series:
    """Tell which cells match a pattern."""
    return cells.str.contains(pattern).fill_null(False)


def mostly(mask: pl.Series) -> bool:
    """Tell whether more than half are true."""
    return mask.sum() * 2 > len(mask)


def named(table: Table, names: str) -> pl.Series | None:
    """Return the first column whose name, in lower case, matches a pattern."""
    found = (x for x in table.cells if re.fullmatch(names, x.name.lower().replace("_", " ")))
    return next(found, None)


def are_dates(cells: pl.Series) -> pl.Series:
    """Tell which cells are dates."""
    day_first, month_first = in_both_orders(cells)
    return day_first.is_not_null() | month_first.is_not_null()


def counts(table: Table, cells: pl.Series) -> pl.Series:
    """Return a column of counts, in which only empty cells are null."""
    found = whole_numbers(cells)
    _refuse(table, cells, found.is_null(), "a whole number")
    return found


def in_both_orders(cells: pl.Series) -> list[pl.Series]:
    """Return each cell's day if the day comes first, and if the month does. Most cells repeat."""
    distinct = cells.unique()
    if 2 * len(distinct) > len(cells):
        return day_order.in_both_orders(cells)
    orders = day_order.in_both_orders(distinct)
    return [cells.replace_strict(distinct, days, return_dtype=pl.Date) for days in orders]


def date_order(table: Table, cells: pl.Series, daily: bool = False) -> int:
    """Tell which of `in_both_orders` reads a column. If the rows are `daily`, that shows which."""
    orders = in_both_orders(cells)

    def unlikeliness(number: int) -> tuple[int, bool]:
        days = orders[number]
        return days.null_count(), daily and days.sort().diff().dt.total_days().max() != 1

    first, second = sorted((0, 1), key=unlikeliness)
    best, other = orders[first], orders[second]
    _refuse(table, cells, _is_no_date(best), "a date such as 2026-03-28")
    if unlikeliness(first) == unlikeliness(second):
        _refuse(table, cells, best != other, "clear about day and month. Write 2026-03-28")
    return first


def deciding_dates(cells: pl.Series) -> pl.Series:
    """Return the numbers of a few rows, which give `date_order` the same verdict as all."""
    day_first, month_first = in_both_orders(cells)
    signs = pl.DataFrame({"a": _is_no_date(day_first), "b": _is_no_date(month_first)})
    signs = signs.with_columns(differs=day_first != month_first, is_empty=cells.is_null())
    return signs.to_struct().is_first_distinct().arg_true()


def _is_no_date(days: pl.Series) -> pl.Series:
    return days.is_null() | (days.dt.year() < 2000)


def clear_dates(cells: pl.Series) -> pl.Series:
    """Return the dates that have one reading. Others are null, as is 1970 for "never"."""
    days, month_first = in_both_orders(cells)
    is_clear = (days == month_first.fill_null(days)) & (days.dt.year() >= 2000)
    return pl.select(pl.when(is_clear).then(days)).to_series()


def _refuse(table: Table, cells: pl.Series, wrong: pl.Series, what: str) -> None:
    for row in (cells.is_not_null() & wrong).arg_true().head(1):
        raise SourceError(f"{table.name}:{table.lines[row]}: {cells[row][:60]!r} is not {what}.")
