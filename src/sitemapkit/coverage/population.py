"""A tree's URLs by section: each URL once, in flat memory."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import BUCKET_COUNT, Buckets, Spill, numbers
from sitemapkit.coverage.keys import NO_KEYS, among
from sitemapkit.coverage.stats.draws import CIRCLE

# Buckets are numbered by the top bits of the key, so that they come in the order of sampling.
_BUCKET_SPAN = CIRCLE // BUCKET_COUNT
_ROWS = pl.Schema({"key": pl.UInt8, "rank": pl.UInt64, "label": pl.UInt64, "file": pl.UInt32})
_EXTRA_LIST = re.compile(
    r"(?i)(?:\b|_)(?:recent|latest|fresh|new|news|updated|images?|img|videos?)(?:\b|_)"
)


@dataclass(frozen=True)
class Counts:
    """Each group's number of URLs, how many had impressions, and the `group` of wanted `key`s."""

    sizes: dict[str, int]
    seen: dict[str, int]
    groups: pl.DataFrame


class Population:
    """Takes rows of `key`, `label` and `file`; and of `group`, if it is not the section.

    A label is a number. Set `section_of` once it is known which section each stands for.
    """

    def __init__(self, spill: Spill, grouped: bool = False) -> None:
        self._grouped = grouped
        self._rows = Buckets(spill, pl.Schema(_ROWS | ({"group": pl.String()} if grouped else {})))
        self.section_of: Callable[[pl.Series], pl.Series] = lambda n: n.cast(pl.String)
        self._preference: dict[str, int] | None = None
        self._lock = threading.Lock()
        self._repeats: dict[int, pl.DataFrame] = {}

    def add(self, rows: pl.DataFrame) -> None:
        """Take more rows. Call it from one thread."""
        bucket = pl.col("key") // pl.lit(_BUCKET_SPAN, pl.UInt64)
        self._rows.add(rows.with_columns(rank="key", key=bucket.cast(pl.UInt8)))

    def count(self, wanted: pl.Series = NO_KEYS, seen: pl.Series = NO_KEYS) -> Counts:
        """Count each group's URLs and those in `seen`, and place `wanted`. Both are sorted."""

        def work(number: int) -> tuple[pl.DataFrame, pl.DataFrame]:
            rows = self._unique(number)
            marked = rows.select("group", seen=among(rows["key"], seen))
            counts = marked.group_by("group").agg(pl.len(), pl.col("seen").sum())
            return counts, rows.filter(among(rows["key"], wanted)).select("key", "group")

        counts, groups = zip(*ordered_map(work, numbers(self._rows)), strict=True)
        totals = pl.concat(counts).group_by("group").sum().sort("group").rows()
        sizes = {name: size for name, size, _ in totals}
        return Counts(sizes, {name: shown for name, _, shown in totals}, pl.concat(groups))

    def repeats(self) -> pl.DataFrame:
        """Return the sorted `key`s that are listed more than once, each with its one `group`."""
        for number in numbers(self._rows):
            if number not in self._repeats:
                self._unique(number)
        return pl.concat(self._repeats.values()).sort("key").rechunk()

    def fronts(self, start: int, lengths: Mapping[str, int]) -> dict[str, list[int]]:
        """Return that many keys of each group, in order around the circle from `start`."""
        key = pl.col("key")
        is_later = key >= pl.lit(start, pl.UInt64)
        buckets = numbers(self._rows)
        first = start // _BUCKET_SPAN if len(buckets) > 1 else 0
        steps = [(n, is_later) for n in buckets[first:]]
        steps += [(n, ~is_later) for n in buckets[: first + 1]]
        fronts: dict[str, list[int]] = {name: [] for name in lengths}
        for number, side in steps:
            short = [name for name, front in fronts.items() if len(front) < lengths[name]]
            if not short:
                break
            rows = self._unique(number).filter(side, pl.col("group").is_in(short))
            for (name,), part in rows.partition_by("group", as_dict=True).items():
                fronts[name] += part["key"].sort().head(lengths[name] - len(fronts[name])).to_list()
        return fronts

    def files(self) -> pl.DataFrame:
        """Return how many `urls` each `file` lists of each `group`.

        A file that only repeats the URLs of other sections has 0.
        """

        def work(number: int) -> pl.DataFrame:
            rows = self._bucket(number)
            is_own = pl.lit(True)
            if _has_repeats(rows):
                rows = self._by_preference(rows)
                is_own = pl.col("section") == pl.col("section").first().over("key")
            return rows.with_columns(urls=is_own).group_by("file", "group").agg(pl.sum("urls"))

        counts = pl.concat(ordered_map(work, numbers(self._rows)))
        return counts.group_by("file", "group").sum().sort("file", "group")

    def _bucket(self, number: int) -> pl.DataFrame:
        rows = self._rows.get(number)
        rows = rows.with_columns(key="rank", section=self.section_of(rows["label"]))
        return rows if self._grouped else rows.with_columns(group="section")

    def _unique(self, number: int) -> pl.DataFrame:
        rows = self._bucket(number)
        repeats = rows.clear()
        if _has_repeats(rows):
            is_first = pl.col("key").is_first_distinct()
            rows = self._by_preference(rows)
            repeats, rows = (
                rows.filter(is_first, pl.col("key").is_duplicated()),
                rows.filter(is_first),
            )
        self._repeats[number] = repeats.select("key", pl.col("group").cast(pl.Categorical))
        return rows

    def _by_preference(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Sort rows so that a URL's first row has the section that it belongs to."""
        with self._lock:
            if self._preference is None:
                self._preference = self._rank_sections()
        return rows.sort(pl.col("section").replace_strict(self._preference))

    def _rank_sections(self) -> dict[str, int]:
        """Put last the lists of recent pages, images or news, and those that repeat the most."""
        sizes: Counter[str] = Counter()
        repeated: Counter[str] = Counter()
        for number in numbers(self._rows):
            rows = self._bucket(number).select("key", "section").unique()
            sizes.update(dict(rows["section"].value_counts().rows()))
            shared = rows.filter(pl.col("key").is_duplicated())
            repeated.update(dict(shared["section"].value_counts().rows()))

        def rank(name: str) -> tuple[bool, float, int, str]:
            return bool(_EXTRA_LIST.search(name)), repeated[name] / sizes[name], sizes[name], name

        return {name: place for place, name in enumerate(sorted(sizes, key=rank))}


def _has_repeats(rows: pl.DataFrame) -> bool:
    return rows["key"].n_unique() < rows.height
