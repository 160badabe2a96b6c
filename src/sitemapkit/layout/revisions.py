"""Changes entries that the ledger has already: the old row is dropped, and a new one added."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.spill import BUCKET_COUNT, Buckets
from sitemapkit.layout.ledger import Draft, Ledger, Page

ENTRIES_AT_ONCE = 5_000  # with their links they may grow tenfold


@dataclass(frozen=True)
class Revision:
    """New entries, and the `rows` whose places they take."""

    rows: pl.Series
    draft: Draft


def revision(
    ledger: Ledger, page: Page, places: pl.Series, locs: pl.Series, xml: pl.Series, news: pl.Series
) -> Revision:
    """Store new text for some of a page's entries. Any thread may call it."""
    labels = ledger.spill.get(page.facts)["label"].gather(places)
    return Revision(places + page.start, ledger.draft(locs, xml, labels, news))


def apply(ledger: Ledger, revisions: Iterable[Revision]) -> int:
    """Put the revisions in the ledger, each as it comes, and return how many entries changed."""
    replaced = []
    for each in revisions:
        replaced.append(each.rows)
        ledger.add(each.draft)
        ledger.census.add(each.draft.counts, sign=-1)
    ledger.dropped = pl.concat([ledger.dropped, *replaced]).sort()
    return sum(map(len, replaced))


def is_live(ledger: Ledger) -> pl.Series:
    """Tell for each row whether it is to be written."""
    live = pl.repeat(True, ledger.height, eager=True)
    return live.scatter(ledger.dropped, False) if len(ledger.dropped) else live


class ByPage:
    """Facts about ledger rows, which come in any order and go out a page at a time."""

    def __init__(self, ledger: Ledger, columns: Mapping[str, type[pl.DataType]]) -> None:
        self._ledger = ledger
        self._span = ledger.height // BUCKET_COUNT + 1
        schema = pl.Schema([("key", pl.UInt64), ("row", pl.UInt32), *columns.items()])
        self._buckets = Buckets(ledger.spill, schema)

    def add(self, facts: pl.DataFrame) -> None:
        """Take facts that have a `row`. Call it from one thread."""
        self._buckets.add(facts.with_columns(key=(pl.col("row") // self._span).cast(pl.UInt64)))

    def __iter__(self) -> Iterator[tuple[Page, pl.Series, pl.DataFrame]]:
        """Yield a page, some places on it, and their facts, whose `entry` counts those places."""
        if self._buckets.is_split:
            self._buckets.split()
        for bucket in self._buckets:
            facts = bucket.drop("key").sort("row", maintain_order=True)
            rows = facts["row"].unique(maintain_order=True)
            for page, places in list(self._ledger.pages_with(rows)):
                for first in range(0, len(places), ENTRIES_AT_ONCE):
                    some = places.slice(first, ENTRIES_AT_ONCE)
                    start = facts["row"].search_sorted(page.start + some[0], "left")
                    end = facts["row"].search_sorted(page.start + some[-1], "right")
                    own = facts.slice(start, end - start)
                    yield page, some, own.with_columns(entry=pl.col("row").rle_id()).drop("row")
