"""URLs, counts and dates, as exports and spreadsheets spell them."""

from datetime import date

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.imports.grids import Grid

URL = r"(?i)^https?://[^\s/]"
DATE = r"^(?:\d{1,4}[-./]\d{1,2}[-./]\d{1,4}|\d{1,2}[ -]\pL{3,}[ -]\d{2,4}|\pL{3,} \d{1,2}, \d{4})"
SERIAL = r"^[45]\d{4}(?:\.0+)?$"  # a spreadsheet's days since 1899, from 2009 on
_GROUPED = r"^\d{1,3}(?:[\s,.'’]\d{3})+$"
_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%Y", "%m/%d/%Y"),
    *("%d.%m.%y", "%d/%m/%y", "%m/%d/%y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%B %d, %Y"),
)


def fits(cells: pl.Series, pattern: str) -> pl.Series:
    """Tell which cells fit a pattern."""
    return cells.str.contains(pattern).fill_null(False)


def mostly(mask: pl.Series) -> bool:
    """Tell whether more than half are true."""
    return mask.sum() * 2 > len(mask)


def numbers(cells: pl.Series) -> pl.Series:
    """Return whole numbers, and null for anything else. No count has three decimals."""
    plain = cells.str.replace_all(r"\D", "").zip_with(fits(cells, _GROUPED), cells)
    return plain.str.extract(r"^(\d+)(?:[.,]0+)?$").cast(pl.Int64, strict=False)


def counts(grid: Grid, column: int) -> pl.Series:
    """Return a column of counts, in which only empty cells are null."""
    cells = grid.columns[column]
    found = numbers(cells)
    _refuse(grid, cells, found.is_null(), "a whole number")
    return found


def dates(grid: Grid, column: int, daily: bool = False) -> pl.Series:
    """Return a column of dates. That the rows are `daily` tells day from month."""
    cells = grid.columns[column]
    days = cells.str.extract(DATE, 0)
    serials = cells.filter(fits(cells, SERIAL)).cast(pl.Float64).cast(pl.Int32)
    if len(serials) == len(cells):
        return (serials + (date(1899, 12, 30) - date(1970, 1, 1)).days).cast(pl.Date)
    tried = (days.str.to_date(each, strict=False).to_frame("day") for each in _FORMATS)
    day = pl.col("day")
    readings = [each.select(pl.when(day.dt.year() >= 2000).then(day))["day"] for each in tried]
    best = min(readings, key=pl.Series.null_count)
    _refuse(grid, cells, best.is_null(), "a date such as 2026-03-28")
    rivals = [each for each in readings if each.null_count() == best.null_count()]
    if daily:
        rivals = [
            each for each in rivals if each.sort().diff().dt.total_days().max() == 1
        ] or rivals
    for rival in rivals:
        _refuse(grid, cells, rival != rivals[0], "clear about day and month. Write 2026-03-28")
    return rivals[0]


def _refuse(grid: Grid, cells: pl.Series, wrong: pl.Series, what: str) -> None:
    for row in (cells.is_not_null() & wrong).arg_true().head(1):
        raise SourceError(f"{grid.name}:{grid.lines[row]}: {cells[row][:60]!r} is not {what}.")
