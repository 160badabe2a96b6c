"""An entry's optional fields. A fault here costs the field, not the URL."""

import polars as pl

from sitemapkit.core import protocol
from sitemapkit.core.findings import Group
from sitemapkit.core.table import patch
from sitemapkit.rules.entries import EntryRule

_UNREADABLE = pl.col("value").is_null() & (pl.col("given").str.strip_chars() != "")
_PRIORITY = r"^(?:0(?:\.[0-9]{1,17})?|1(?:\.0{1,17})?)$"


def repair_changefreq(given: pl.Series) -> pl.Series:
    """Return each value as the schema requires it, or null."""

    def respell(odd: pl.Series) -> pl.Series:
        words = odd.str.strip_chars().str.to_lowercase()
        return words.set(~words.is_in(protocol.CHANGEFREQS), None)

    return patch(given, ~given.is_in(protocol.CHANGEFREQS), respell)


def repair_priority(given: pl.Series) -> pl.Series:
    """Return each value as a plain decimal from 0 to 1, or null."""

    def respell(odd: pl.Series) -> pl.Series:
        numbers = odd.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
        numbers = numbers.set(~numbers.is_between(0, 1).fill_null(True), None)
        return numbers.abs().round(4).cast(pl.String)

    return patch(given, ~given.str.contains(_PRIORITY), respell)


LASTMOD_INVALID = EntryRule(
    "lastmod_invalid",
    "error",
    "The lastmod is not a date that exists, in a form that can be read",
    "A real day is needed. Write it as 2026-03-09 or 2026-03-09T17:30:00+03:00, or leave it out.",
    column="lastmod",
    test=lambda _: _UNREADABLE,
    group=Group.VALUES,
    bad="2026-02-30",
    good="2026-3-9 17:30",
)
CHANGEFREQ_INVALID = EntryRule(
    "changefreq_invalid",
    "error",
    "The changefreq is not one of the protocol's words",
    f"Use one of {', '.join(protocol.CHANGEFREQS)}, or leave it out.",
    column="changefreq",
    test=lambda _: _UNREADABLE,
    group=Group.VALUES,
    bad="fortnightly",
    good="Daily",
)
PRIORITY_INVALID = EntryRule(
    "priority_invalid",
    "error",
    "The priority is not a number from 0.0 to 1.0",
    "Give a number such as 0.8, or leave it out.",
    column="priority",
    test=lambda _: _UNREADABLE,
    group=Group.VALUES,
    bad="1.1",
    good="0,8",
)
