"""Facts about ledger rows, which come in any order and go out a page at a time."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Parcel, numbers


class ByPage:
    """Each fact has a `row`, and the given columns."""

    def __init__(self, ledger: Ledger, columns: Mapping[str, type[pl.DataType]]) -> None:
        self._ledger = ledger
        self._span = ledger.height // ledger.spill.bucket_count + 1
        schema = pl.Schema([("key", pl.UInt64), ("row", pl.UInt32), *columns.items()])
        self._buckets = Buckets(ledger.spill, schema)

    def add(self, facts: Parcel) -> None:
        """Take more facts. Call it from one thread."""
        self._buckets.add(facts, (pl.col("row") // self._span).cast(pl.UInt64).alias("key"))

    def map(
        self, work: Callable[[Page, pl.Series, pl.DataFrame], Result], at_once: int
    ) -> Iterator[Result]:
        """Give `work` a page, places on it, and their facts, whose `entry` counts those places."""
        ledger, spill = self._ledger, self._ledger.spill

        def cut(number: int) -> list[tuple[Page, Parcel]]:
            facts = self._buckets.get(number).drop("key").sort("row", maintain_order=True)
            rows, slices = facts["row"], []
            for page, places in ledger.pages_with(rows.unique(maintain_order=True)):
                for first in range(0, len(places), at_once):
                    some = places.slice(first, at_once)
                    start = rows.search_sorted(page.start + some[0], "left")
                    end = rows.search_sorted(page.start + some[-1], "right")
                    slices.append((page, spill.parcel(facts.slice(start, end - start))))
            return slices

        def unwrap(item: tuple[Page, Parcel]) -> Result:
            page, facts = item[0], spill.get(item[1].ticket)
            places = facts["row"].unique(maintain_order=True) - page.start
            return work(page, places, facts.with_columns(entry=pl.col("row").rle_id()).drop("row"))

        return spill.map(unwrap, chain.from_iterable(spill.map(cut, numbers(self._buckets))))
