"""Sets tables about URLs against the sitemaps, a batch at a time."""

from collections.abc import Collection, Iterable

import polars as pl

from sitemapkit.coverage.keys import hosts

_CACHED_ROWS = 100_000  # a plain binary search is quick while the keys fit the processor's cache
_ROWS_A_SLOT = 4


class Lookup:
    """Finds rows that are sorted by their unique `key`. Any thread may use it.

    A join would go through all rows again for every batch of keys.
    """

    def __init__(self, rows: pl.DataFrame) -> None:
        self.rows = rows.rechunk()
        self._keys = self.rows["key"]
        self._steps: list[int] = []
        if rows.height > _CACHED_ROWS:
            # Keys are hashes, so their first bits tell within a few rows where they are.
            slots = 1 << (rows.height // _ROWS_A_SLOT).bit_length() - 1
            self._span = pl.lit(2**64 // slots, pl.UInt64)
            firsts = pl.select(pl.int_range(slots, dtype=pl.UInt64) * self._span).to_series()
            self._starts = self._keys.search_sorted(firsts)
            longest = max(self._starts.diff().top_k(1)[0], rows.height - self._starts[-1])
            self._steps = [1 << bit for bit in reversed(range(longest.bit_length()))]

    def places(self, keys: pl.Series) -> pl.Series:
        """Return the number of each key's row, or null."""
        if self.rows.is_empty() or keys.is_empty():
            return pl.Series("place", dtype=pl.UInt32).extend_constant(None, len(keys))
        last = self.rows.height - 1
        if self._steps:
            # A binary search of all keys in step, so that the waits for memory overlap.
            found = self._starts.gather(pl.select(keys // self._span).to_series())
            for step in self._steps:
                is_further = self._keys.gather((found + (step - 1)).clip(upper_bound=last)) < keys
                found += is_further.cast(found.dtype) * step
        else:
            found = self._keys.search_sorted(keys)
        found = found.clip(upper_bound=last)
        return pl.select(place=pl.when(self._keys.gather(found) == keys).then(found)).to_series()

    def find(self, keys: pl.Series) -> pl.DataFrame:
        """Return the other columns of each key's row, or nulls."""
        found = self.places(keys)
        return pl.DataFrame([column.gather(found) for column in self.rows.drop("key")])


def bare_hosts(names: Iterable[str]) -> set[str]:
    """Return hosts without `www.`, since both forms are one site to its owner."""
    return {name.removeprefix("www.") for name in names}


def on_hosts(urls: pl.Series, bare: Collection[str]) -> pl.Series:
    """Tell which URLs are on these hosts, with or without `www.`."""
    return hosts(urls).str.strip_prefix("www.").is_in(list(bare)).fill_null(False)


def with_columns_of(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """Add the columns of a table that has each `key` once, with nulls for the keys it lacks."""
    return rows.join(other, "key", how="left", maintain_order="left")
