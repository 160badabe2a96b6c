"""A tree's URLs as strata: each URL once, in flat memory."""

from collections.abc import Callable, Container, Iterator

import polars as pl

from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import BUCKET_COUNT, Buckets, Spill, numbers
from sitemapkit.coverage.stats.sampler import Stratum

NO_KEYS = pl.Series("key", [], pl.UInt64)
# Buckets are numbered by the top bits of the key, so that they come in the order of sampling.
_SPAN = pl.lit(2**64 // BUCKET_COUNT, pl.UInt64)
_ROWS = pl.Schema({"key": pl.UInt8, "rank": pl.UInt64, "label": pl.UInt64, "file": pl.UInt32})

Cell = tuple[str, str, bool]


def among(keys: pl.Series, ordered: pl.Series) -> pl.Series:
    """Tell which keys are in a sorted series, without hashing that series for every batch."""
    if ordered.is_empty():
        return pl.repeat(False, len(keys), eager=True)
    return ordered.gather(ordered.search_sorted(keys).clip(0, len(ordered) - 1)) == keys


class Population:
    """Takes rows of `key`, `label` and `file`; and of `group`, if it is not the section.

    A label is a number. Set `section_of` once it is known which section each stands for.
    """

    def __init__(self, spill: Spill, grouped: bool = False) -> None:
        self._grouped = grouped
        self._rows = Buckets(spill, pl.Schema(_ROWS | ({"group": pl.String()} if grouped else {})))
        self.section_of: Callable[[pl.Series], pl.Series] = lambda n: n.cast(pl.String)

    def add(self, rows: pl.DataFrame) -> None:
        """Take more rows. Call it from one thread."""
        self._rows.add(rows.with_columns(rank="key", key=(pl.col("key") // _SPAN).cast(pl.UInt8)))

    def strata(
        self, seen: pl.Series, known: Container[int], depth: int, wanted: pl.Series = NO_KEYS
    ) -> tuple[list[Stratum], pl.DataFrame]:
        """Return the strata, and the `group` of each wanted key. Both series are sorted.

        A front goes on until its unknown keys outnumber its known ones by `depth`.
        """

        def split(number: int) -> tuple[dict[Cell, pl.Series], pl.DataFrame]:
            rows = self._bucket(number)
            if rows["key"].n_unique() < rows.height:
                rows = rows.unique("key", keep="first")
            by = ["section", "group"] if self._grouped else ["section"]
            cells = {}
            for names, part in rows.select("key", *by).partition_by(by, as_dict=True).items():
                is_seen = among(part["key"], seen)
                cells[names[0], names[-1], True] = part["key"].filter(is_seen)
                cells[names[0], names[-1], False] = part["key"].filter(~is_seen)
            found = rows.filter(among(rows["key"], wanted)).select("key", "group")
            return {cell: keys for cell, keys in cells.items() if len(keys)}, found

        strata: dict[Cell, Stratum] = {}
        room: dict[Cell, int] = {}
        placed = []
        for cells, found in ordered_map(split, numbers(self._rows)):
            placed.append(found)
            for cell, keys in cells.items():
                stratum = strata.setdefault(cell, Stratum(*cell))
                stratum.size += len(keys)
                if left := room.get(cell, depth):
                    for key in _in_order(keys):
                        stratum.front.append(key)
                        left += 1 if key in known else -1
                        if not left:
                            break
                    room[cell] = left
        return [strata[cell] for cell in sorted(strata)], pl.concat(placed)

    def files(self) -> pl.DataFrame:
        """Return how many `urls` each `file` lists of each `group`."""

        def count(number: int) -> pl.DataFrame:
            return self._bucket(number).group_by("file", "group").len("urls")

        counts = pl.concat(ordered_map(count, numbers(self._rows)))
        return counts.group_by("file", "group").sum().sort("file", "group")

    def _bucket(self, number: int) -> pl.DataFrame:
        rows = self._rows.get(number)
        rows = rows.with_columns(key="rank", section=self.section_of(rows["label"]))
        return rows if self._grouped else rows.with_columns(group="section")


def _in_order(keys: pl.Series) -> Iterator[int]:
    ordered = keys.sort()
    for start in range(0, len(ordered), 1000):
        yield from ordered.slice(start, 1000).to_list()
