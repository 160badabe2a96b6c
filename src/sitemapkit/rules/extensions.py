"""Applies the rules for images, hreflang, video and news to values as they stand.

`build` runs the same rules after its repairs. Rules that span entries are in `check`: self and
return links, and the number of news entries in a file.
"""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.findings import RULES
from sitemapkit.rules import hreflang, images, news, video
from sitemapkit.rules.items import ItemRule, items_of, verdicts

# Importing the last four declares their rules.
__all__ = ["ITEM_RULES", "ItemRule", "hreflang", "images", "items_of", "news", "video"]

ITEM_RULES = [rule for rule in RULES if isinstance(rule, ItemRule)]


def rules_of(column: str) -> list[ItemRule]:
    """Return the rules about one extension column."""
    return [rule for rule in ITEM_RULES if rule.column == column]


def faulty_items(entries: pl.DataFrame, now: datetime) -> Iterator[tuple[ItemRule, pl.DataFrame]]:
    """Yield each rule that is broken, with the `entry` and `value` of every breach."""
    for column in table.present(entries, table.EXTENSIONS):
        items, rules = items_of(entries, column), rules_of(column)
        for rule, broken in zip(rules, verdicts(items, rules, now), strict=True):
            if broken.any():
                yield rule, items.filter(broken).select("entry", value=rule.value)
