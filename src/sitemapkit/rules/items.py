"""How a rule about one image, alternate, video or news block is declared and run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from sitemapkit.core.findings import Group, Rule

EXAMPLE_LOC = "https://example.com/shop/tea"
EXAMPLE_NOW = datetime.fromisoformat("2026-03-10T12:00:00Z")

Test = Callable[[datetime], pl.Expr]


@dataclass(frozen=True, kw_only=True, eq=False)
class ItemRule(Rule):
    """`test` takes the time of the run and is true for a breach. It sees what `items_of` returns.

    `value` is what a report quotes. `build` drops a faulty item, unless there is a `fix`.
    `bad` and `good` are values of `column`, for the page `EXAMPLE_LOC` at `EXAMPLE_NOW`.
    """

    column: str
    test: Test
    value: pl.Expr
    fix: pl.Expr | None = None
    group: Group | None = Group.EXTENSIONS
    bad: object
    good: object


def items_of(entries: pl.DataFrame, column: str) -> pl.DataFrame:
    """Return a row for each item: `entry` (its entry's row), that entry's `loc`, and its fields.

    An image's one field is `image`.
    """
    rows = entries.select("loc", column).with_row_index("entry").drop_nulls(column)
    if column != "news":
        rows = rows.filter(pl.col(column).list.len() > 0).explode(column).drop_nulls(column)
    return rows.rename({column: "image"}) if column == "images" else rows.unnest(column)


def once_each(values: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Change each distinct value once. Translations repeat each other's links and images."""
    is_first, picks = first_copies(values)
    return change(values.filter(is_first))[picks]


def first_copies(values: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Tell which values are the first of their kind, and each value's number among those."""
    rows = values.to_frame("value").with_row_index()
    first = rows.select_seq(pl.col("index").first().over("value")).to_series()
    is_first = first == rows["index"]
    return is_first, (is_first.cum_sum() - 1)[first]


def verdicts(items: pl.DataFrame, rules: Sequence[ItemRule], now: datetime) -> pl.DataFrame:
    """Return a column for each rule, under its id: true where the item breaks it."""
    return items.select(rule.test(now).fill_null(False).alias(rule.id) for rule in rules)


def is_url(text: pl.Expr, schemes: str = "https?") -> pl.Expr:
    """Tell whether text is an absolute URL, encoded or not, with no password. Null stays null."""
    return text.str.contains(rf"^(?i-u:{schemes})://[^\s/?#@]+(?:[/?#]|$)")


def missing(fields: Sequence[str]) -> pl.Expr:
    """Name those of the fields that an item lacks."""
    names = (pl.when(pl.col(field).is_null()).then(pl.lit(field)) for field in fields)
    return pl.concat_str(names, separator=", ", ignore_nulls=True)
