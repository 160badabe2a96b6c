"""Puts entries into files, closing each at whichever limit comes first."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import polars as pl

from sitemapkit.build.xml.documents import FOOTER
from sitemapkit.core.errors import ConfigError


@dataclass(frozen=True)
class Load:
    """An amount of entries, in the three measures that limit a file."""

    urls: int = 0
    bytes: int = 0
    news: int = 0

    @classmethod
    def of(cls, entries: pl.DataFrame) -> Self:
        """Measure entries that have `size` and `news`."""
        return cls(*entries.select(LOAD).row(0))

    def __add__(self, other: "Load") -> "Load":
        return Load(self.urls + other.urls, self.bytes + other.bytes, self.news + other.news)

    def __sub__(self, other: "Load") -> "Load":
        return Load(self.urls - other.urls, self.bytes - other.bytes, self.news - other.news)

    def fits(self, room: "Load") -> bool:
        """Tell whether it is within the room in every measure."""
        return self.urls <= room.urls and self.bytes <= room.bytes and self.news <= room.news


LOAD = (
    pl.len().alias("urls"),
    pl.col("size").cast(pl.Int64).sum().alias("bytes"),
    pl.col("news").sum(),
)


@dataclass(eq=False)
class PlannedFile:
    """A file of the new tree. It has its old file's id, if there is one."""

    id: int
    name: str
    section: str | None
    slug: str
    number: int
    header: bytes
    capacity: Load
    load: Load = field(default_factory=Load)
    changed: bool = True

    @property
    def size(self) -> int:
        """Its uncompressed bytes."""
        return len(self.header) + self.load.bytes + len(FOOTER)


class Filler:
    """Fills the given files in their order, then new ones."""

    def __init__(self, files: Iterable[PlannedFile], new_file: Callable[[], PlannedFile]) -> None:
        self._open = deque(files)
        self._new_file = new_file

    def fill(self, totals: pl.DataFrame, start: int, load: Load) -> list[tuple[int, int]]:
        """Place the entries from `start` that make up the load, given their `running_totals`.

        Return runs: a file's id, and where the entries that it takes end.
        """
        runs, end = [], start + load.urls
        if load.urls and self._open and load.fits((file := self._open[0]).capacity - file.load):
            file.load += load
            file.changed = True
            return [(file.id, end)]
        while start < end:
            is_new = not self._open
            if is_new:
                self._open.append(self._new_file())
            file = self._open[0]
            room, before = file.capacity - file.load, Load(*totals.row(start))
            stop = min(end, start + room.urls)
            if stop > start and not (Load(*totals.row(stop)) - before).fits(room):
                reach = before + room
                by_bytes = totals["bytes"].search_sorted(reach.bytes, "right")
                stop = min(
                    stop, by_bytes - 1, totals["news"].search_sorted(reach.news, "right") - 1
                )
            if stop > start:
                file.load += Load(*totals.row(stop)) - before
                file.changed = True
                runs.append((file.id, stop))
                start = stop
            elif is_new:
                size = totals["bytes"][start + 1] - before.bytes
                raise ConfigError(
                    f"An entry of {size:,} bytes does not fit into a file, which has room for "
                    f"{max(room.bytes, 0):,} beside its own tags. Raise --max-bytes."
                )
            if start < end:
                self._open.popleft()
        return runs


def running_totals(entries: pl.DataFrame) -> pl.DataFrame:
    """Return the load before each entry, and after the last."""
    totals = {"urls": pl.int_range(entries.height + 1, eager=True)}
    for name, values in (("bytes", entries["size"]), ("news", entries["news"])):
        sums = pl.Series([0]).append(values.cast(pl.Int64).cum_sum())
        totals[name] = sums.rechunk()
    return pl.DataFrame(totals)


def spread_runs(runs: Sequence[tuple[int, int]]) -> pl.Series:
    """Return a file's id for each entry."""
    ids = pl.Series("file", [id for id, _ in runs], pl.UInt32)
    ends = [end for _, end in runs]
    starts = pl.Series([0], dtype=pl.UInt32).new_from_index(0, ends[-1] if runs else 0)
    return ids[starts.scatter(ends[:-1], 1).cum_sum()]


def overflow(entries: pl.DataFrame, room: Load) -> pl.DataFrame:
    """Return the fewest of a file's entries that must go for the rest to fit: the largest."""
    ranked = entries.sort("size", "row")
    spare_news = pl.col("news") & (pl.col("news").cum_sum() > room.news)
    size = pl.when(~spare_news).then("size").otherwise(0).cast(pl.Int64)
    return ranked.filter(
        spare_news | (size.cum_sum() > room.bytes) | ((~spare_news).cum_sum() > room.urls)
    )
