"""Pages in their own order, and their join to tables that are in the order of the keys.

A page's `place` is its row number. Only what was found about a page travels to it; its text stays.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from sitemapkit.core.parallel import Item, Result, bundled
from sitemapkit.core.spill import Spill, Ticket
from sitemapkit.core.table import conform, copied
from sitemapkit.coverage.keys import NO_KEYS, among
from sitemapkit.coverage.spilled import PART_BYTES, map_within_memory, partitioned

PAGES = pl.Schema({"key": pl.UInt64, "loc": pl.String, "lastmod": pl.String})


class KeptPages:
    """Batches that have at least `key` and `loc`."""

    def __init__(self, spill: Spill) -> None:
        self._spill = spill
        self._batches: dict[int, Ticket] = {}  # by the place of their first page
        self.height = self._bytes = 0
        self._asked, self._found = NO_KEYS, PAGES.to_frame()

    def add(self, batch: Ticket) -> int:
        """Take the next batch, and return the place of its first page."""
        start = self.height
        if batch.height:
            self._batches[start] = batch
            self.height += batch.height
            self._bytes += int(batch.estimated_size())
        return start

    def map(self, work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        """Work in threads on each batch."""
        return self._in_threads(lambda start: work(self._batch(start)), self._batches)

    def map_joined(
        self, work: Callable[[pl.DataFrame], Result], found: Iterable[pl.DataFrame], keep_all: bool
    ) -> Iterator[Result]:
        """Work on each batch with the columns that were `found` for some `place`s, in any order.

        Pages with nothing found have nulls if `keep_all`, and else are left out. `found` must yield
        at least one frame.
        """
        # Batches are joined in blocks, or each would get a tiny piece of every frame.
        blocks = list(bundled(self._batches, self._size, PART_BYTES))
        firsts = pl.Series([starts[0] for starts in blocks], dtype=pl.UInt32)
        empty: list[pl.DataFrame] = []

        def noted() -> Iterator[pl.DataFrame]:
            for rows in found:
                empty[:] = [rows.clear()]
                yield rows

        by_block = partitioned(
            self._spill, noted(), lambda rows: firsts.search_sorted(rows["place"], "right") - 1
        )

        def with_found() -> Iterator[tuple[int, pl.DataFrame]]:
            for number, starts in enumerate(blocks):
                rows = pl.concat([*empty, *by_block.pop(number, ())]).sort("place")
                cuts = rows["place"].search_sorted(pl.Series(starts, dtype=pl.UInt32)).to_list()
                for start, first, end in zip(starts, cuts, [*cuts[1:], rows.height], strict=True):
                    if keep_all or end > first:
                        yield start, rows[first:end]

        return self._in_threads(partial(self._joined, work, keep_all), with_found())

    def with_keys(self, wanted: pl.Series) -> pl.DataFrame:
        """Return `key`, `url` and `lastmod` for those of a few sorted keys that are here."""

        def pick(rows: pl.DataFrame) -> pl.DataFrame:
            return copied(_once_each(conform(rows.filter(among(rows["key"], wanted)), PAGES)))

        # A report asks about the same sample several times, and each search reads every batch.
        if not among(wanted, self._asked).all():
            picked = pl.concat([PAGES.to_frame(), *self.map(pick)])
            self._asked, self._found = wanted, _once_each(picked)
        return self._found.filter(among(self._found["key"], wanted)).rename({"loc": "url"})

    def urls_at(self, places: Iterable[int]) -> dict[int, str]:
        """Return the URL at each of a few places."""
        starts, found = list(self._batches), {}
        end = start = 0
        for place in sorted(set(places)):
            if place >= end:
                start = starts[bisect_right(starts, place) - 1]
                urls = self._batch(start)["loc"]
                end = start + len(urls)
            found[place] = urls[place - start]
        return found

    def _joined(
        self, work: Callable[[pl.DataFrame], Result], keep_all: bool, item: tuple[int, pl.DataFrame]
    ) -> Result:
        start, found = item
        pages, rows, found = self._batch(start), found["place"] - start, found.drop("place")
        if found.height < pages.height and keep_all:
            numbers = pl.int_range(found.height, dtype=pl.UInt32, eager=True)
            sources = numbers.clear(pages.height).scatter(rows, numbers)
            found = pl.DataFrame([column.gather(sources) for column in found])
        elif found.height < pages.height:
            pages = pages[rows]
        return work(pages.with_columns(found.get_columns()))

    def _batch(self, start: int) -> pl.DataFrame:
        return self._spill.get(self._batches[start])

    def _size(self, start: int) -> int:
        return int(self._batches[start].estimated_size())

    def _in_threads(
        self, work: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        # A batch grows as it is joined to other columns.
        return map_within_memory(work, items, 3 * self._bytes // max(len(self._batches), 1))


def _once_each(pages: pl.DataFrame) -> pl.DataFrame:
    if pages["key"].n_unique() == pages.height:
        return pages
    return pages.sort(pl.all()).unique("key", keep="first")
