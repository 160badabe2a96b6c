"""The further columns of a user's table, as numbers, dates or categories."""

import re
from collections.abc import Iterable, Iterator

import polars as pl

from sitemapkit.core.table import patch
from sitemapkit.coverage.imports.cells import in_both_orders
from sitemapkit.tables.numbers import whole_numbers

MOSTLY = 0.9  # the rest may be "n/a" and the like
_SAMPLE = 1_000
_DECIMAL = r"^[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?$"
_GROUPED_DECIMAL = r"^-?\d{1,3}(?:(?:,\d{3})+\.|(?:\.\d{3})+,)\d+$"
_NO_VALUE = r"(?i)^(?:[-–—?]|#?n/?a|#?н/д|#.+[!?]|null|none|nan|not set)$"
# These follow from being indexed, and would be named as its strongest drivers.
_OUTCOMES = (
    r"(?:url |organic )?(?:clicks|impressions|ctr|position|traffic)|клики|показы|позиция"
    r"|(?:is )?indexed|в индексе|в поиске|coverage(?: state)?|summary|verdict"
    # URL Inspection's other answers, as Screaming Frog names them.
    r"|(?:days since )?last crawl(?:ed)?|crawled as|(?:crawl|indexing) allowed|page fetch"
    r"|(?:user-declared|google-selected) canonical|(?:mobile usability|amp|rich results).*"
)


def is_outcome(name: str) -> bool:
    """Tell whether a column's name says that it is about search results."""
    return bool(re.fullmatch(_OUTCOMES, name.lower().replace("_", " ")))


def typed(parts: Iterable[pl.Series]) -> Iterator[pl.Series]:
    """Yield a column of text as numbers or dates, if that is what nearly all of it holds.

    Its parts are gone through several times.
    """
    step = sum(part.count() for part in parts) // _SAMPLE + 1
    sample = pl.concat(part.drop_nulls().gather_every(step) + "" for part in parts)
    sample = sample.filter(~sample.str.contains(_NO_VALUE))
    for read in (_numbers, _days):
        if len(sample) and next(read([sample])).count() >= MOSTLY * len(sample):
            return read(parts)
    return iter(parts)


def _numbers(parts: Iterable[pl.Series]) -> Iterator[pl.Series]:
    # 1,234 is a count, unless the column also holds something like 0,077 or 1,5.
    has_decimals = any(_readings(part)[2] for part in parts)
    for part in parts:
        whole, decimals, _ = _readings(part)
        yield decimals if has_decimals else whole


def _readings(cells: pl.Series) -> tuple[pl.Series, pl.Series, bool]:
    """Return cells as whole numbers and as decimals, and whether any can only be a decimal."""
    plain_counts = cells.cast(pl.UInt32, strict=False)
    if plain_counts.null_count() == cells.null_count():
        return plain_counts.cast(pl.Int64), plain_counts.cast(pl.Float64), False
    cells = cells.str.replace_all(r"\s*[%\p{Sc}]\s*", "")  # percent and currency signs
    whole = whole_numbers(cells)
    plain = cells.str.replace_all(r"\s", "")
    plain = patch(plain, plain.str.contains(_GROUPED_DECIMAL), _ungrouped)
    is_decimal = plain.str.contains(_DECIMAL)
    decimals = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (
        whole,
        decimals.zip_with(is_decimal.fill_null(False), whole.cast(pl.Float64)),
        (is_decimal & (whole.is_null() | plain.str.contains("^0[.,]"))).any(),
    )


def _ungrouped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r"[.,](\d+)$", "d$1").str.replace_many([".", ",", "d"], ["", "", "."])


def _days(parts: Iterable[pl.Series]) -> Iterator[pl.Series]:
    month_first_lead, differ = 0, False
    for day_first, month_first in map(in_both_orders, parts):
        month_first_lead += month_first.count() - day_first.count()
        differ |= (day_first != month_first).any()
    for part in parts:
        days = in_both_orders(part)[month_first_lead > 0]
        # If nothing tells the day from the month, the column stays text.
        yield days.clear(len(days)) if differ and not month_first_lead else days
