"""The rules for images, hreflang, video and news. Each judges values just as they stand.

A checker passes the batch that the reader gave it, unrepaired:

    for rule, found in faulty_items(entries, now):
        # `found` has `entry`, the row in `entries`, and `value`, the text to quote.
        places = found.with_columns(line=entries["line"].gather(found["entry"]))
        faults.add(*breaches(rule, file, places, "value"))

`entries` needs `loc` and any of the four extension columns. `ITEM_RULES` lists the rules, with
their words and examples, and `items_of` gives the exploded items for other uses. `build` runs the
same rules once it has repaired what it can. Whatever spans entries is not judged here: self and
return links, and the number of news entries in a file.
"""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from sitemapkit.core import table
from sitemapkit.rules import hreflang, images, news, video
from sitemapkit.rules.items import ITEM_RULES, ItemRule, items_of, verdicts

# Importing the last four declares their rules.
__all__ = ["ITEM_RULES", "ItemRule", "hreflang", "images", "items_of", "news", "video"]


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
