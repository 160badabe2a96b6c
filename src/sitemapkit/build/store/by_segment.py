"""Facts about stored rows, which come in any order and go out a segment at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore, Segment
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Ticket, numbers


class BySegment:
    """Each fact has a `row`, and the given columns."""

    def __init__(
        self, store: EntryStore, facts: Iterable[Ticket] = (), **columns: type[pl.DataType]
    ) -> None:
        self._store = store
        self._span = store.height // store.spill.bucket_count + 1
        schema = pl.Schema([("key", pl.UInt64), ("row", pl.UInt32), *columns.items()])
        self._buckets = Buckets(store.spill, schema)
        for each in facts:
            self.add(each)

    def add(self, facts: Ticket) -> None:
        """Take more facts. Call it from one thread."""
        self._buckets.add(facts, (pl.col("row") // self._span).cast(pl.UInt64).alias("key"))

    def map(
        self, work: Callable[[Segment, pl.Series, pl.DataFrame], Result], at_once: int
    ) -> Iterator[Result]:
        """Give `work` a segment, offsets in it, and their facts. `entry` numbers the offsets."""
        store, spill = self._store, self._store.spill

        def cut(number: int) -> list[tuple[Segment, pl.DataFrame]]:
            facts = self._buckets.get(number).drop("key").sort("row", maintain_order=True)
            rows, slices = facts["row"], []
            for segment, offsets in store.segments_with(rows.unique(maintain_order=True)):
                for first in range(0, len(offsets), at_once):
                    some = offsets.slice(first, at_once)
                    start = rows.search_sorted(segment.start + some[0], "left")
                    end = rows.search_sorted(segment.start + some[-1], "right")
                    slices.append((segment, facts.slice(start, end - start)))
            return slices

        def unwrap(item: tuple[Segment, Ticket]) -> Result:
            segment, facts = item[0], spill.get(item[1])
            offsets = facts["row"].unique(maintain_order=True) - segment.start
            return work(
                segment, offsets, facts.with_columns(entry=pl.col("row").rle_id()).drop("row")
            )

        return spill.map(unwrap, chain.from_iterable(spill.map(cut, numbers(self._buckets))))
