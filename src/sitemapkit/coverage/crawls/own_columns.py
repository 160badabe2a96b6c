"""The further columns of a user's table, as numbers, dates or categories."""

import re

import polars as pl

from sitemapkit.rules.day_order import in_both_orders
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


def typed(cells: pl.Series) -> pl.Series:
    """Return a column of text as numbers or dates, if that is what nearly all of it holds."""
    sample = cells.drop_nulls()
    sample = sample.gather_every(len(sample) // _SAMPLE + 1)
    sample = sample.filter(~sample.str.contains(_NO_VALUE))
    for read in (_numbers, _days):
        if len(sample) and read(sample).count() >= MOSTLY * len(sample):
            return read(cells).alias(cells.name)
    return cells


def _numbers(cells: pl.Series) -> pl.Series:
    cells = cells.str.replace_all(r"\s*[%\p{Sc}]\s*", "")  # percent and currency signs
    whole = whole_numbers(cells)
    # 1,234 is a count, unless the column also holds something like 0,077 or 1,5.
    plain = cells.str.replace_all(r"\s", "")
    plain = plain.zip_with(~plain.str.contains(_GROUPED_DECIMAL), _ungrouped(plain))
    is_decimal = plain.str.contains(_DECIMAL)
    if not (is_decimal & (whole.is_null() | plain.str.contains("^0[.,]"))).any():
        return whole
    decimals = plain.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return decimals.zip_with(is_decimal.fill_null(False), whole.cast(pl.Float64))


def _ungrouped(cells: pl.Series) -> pl.Series:
    return cells.str.replace(r"[.,](\d+)$", "d$1").str.replace_many([".", ",", "d"], ["", "", "."])


def _days(cells: pl.Series) -> pl.Series:
    best, other = sorted(in_both_orders(cells), key=pl.Series.null_count)
    # If nothing tells the day from the month, the column stays text.
    is_ambiguous = best.null_count() == other.null_count() and (best != other).any()
    return best.clear(len(best)) if is_ambiguous else best
