"""Numbers as spreadsheets write them."""

import polars as pl

from sitemapkit.core.table import patch

_GROUPED = r"^\d{1,3}(?:[\s,.'’]\d{3})+$"


def whole_numbers(cells: pl.Series) -> pl.Series:
    """Read `1 234`, `1,234` and `12.0`; anything else gives null. No count has three decimals."""
    numbers = cells.cast(pl.UInt32, strict=False).cast(pl.Int64)
    is_other = numbers.is_null() & cells.is_not_null()
    return patch(numbers, is_other, lambda _: _formatted(cells.filter(is_other)))


def _formatted(cells: pl.Series) -> pl.Series:
    plain = patch(cells, cells.str.contains(_GROUPED), lambda few: few.str.replace_all(r"\D", ""))
    return plain.str.extract(r"^(\d+)(?:[.,]0+)?$").cast(pl.Int64, strict=False)
