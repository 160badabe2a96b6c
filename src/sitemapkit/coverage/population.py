"""A tree's URLs by section: each URL once, in flat memory."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain

import polars as pl

from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Spill
from sitemapkit.coverage.keys import NO_KEYS, among
from sitemapkit.coverage.spilled import KeyRanges, Span, map_spans, spans

_ROWS = pl.Schema(
    {"key": pl.UInt64, "label": pl.UInt64, "file": pl.UInt32, "place": pl.UInt32}
    | {"times": pl.UInt32}
)
_EXTRA_LIST = re.compile(
    r"(?i)(?:\b|_)(?:recent|latest|fresh|new|news|updated|images?|img|videos?)(?:\b|_)"
)


@dataclass(frozen=True)
class Counts:
    """Each group's number of URLs, how many had impressions, and the `group` of wanted `key`s."""

    sizes: dict[str, int]
    seen: dict[str, int]
    groups: pl.DataFrame

    @property
    def names(self) -> list[str]:
        """The groups, the largest first."""
        return sorted(self.sizes, key=lambda name: -self.sizes[name])


class Population:
    """Takes rows of `key`, `label`, `file` and `place`; and of `group`, if it is not the section.

    A label is a number. Set `section_of` once it is known which section each stands for.
    """

    def __init__(self, spill: Spill, frames: Iterable[pl.DataFrame], grouped: bool = False) -> None:
        self._grouped = grouped
        empty = pl.Schema(_ROWS | ({"group": pl.String()} if grouped else {})).to_frame()
        once = pl.lit(1, pl.UInt32)
        counted = (rows.with_columns(times=once)[empty.columns] for rows in frames)
        self._was_reduced = False
        self._rows = KeyRanges(spill, chain([empty], counted), self._once_in_a_file)
        self.section_of: Callable[[pl.Series], pl.Series] = lambda n: n.cast(pl.String)
        self._preference: dict[str, int] | None = None
        self._lock = threading.Lock()
        self._has_repeats: bool | None = None

    @property
    def has_repeats(self) -> bool:
        """Tell whether any URL is listed more than once."""
        if self._has_repeats is None:
            self.count()
        return bool(self._has_repeats)

    def map(
        self, work: Callable[[Span, pl.DataFrame], Result], other_bytes: int = 0
    ) -> Iterator[Result]:
        """Work in threads on each span, given the `key`, `group` and first `place` of its URLs.

        `other_bytes` is the size of the tables that `work` reads the span of.
        """
        return map_spans(lambda s: work(s, self._unique(s)), self._rows.bytes + other_bytes)

    def count(self, wanted: pl.Series = NO_KEYS, seen: KeyRanges | None = None) -> Counts:
        """Count each group's URLs and those in `seen`, and place the sorted keys `wanted`."""

        def work(span: Span, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
            shown = seen.get(span)["key"] if seen and seen.height else NO_KEYS
            marked = rows.select("group", seen=pl.col("key").is_in(shown.implode()))
            counts = marked.group_by("group").agg(pl.len(), pl.col("seen").sum())
            return counts, rows.filter(among(rows["key"], wanted)).select("key", "group")

        counts, groups = zip(*self.map(work, seen.bytes if seen else 0), strict=True)
        totals = pl.concat(counts).group_by("group").sum().sort("group").rows()
        sizes = {name: size for name, size, _ in totals}
        self._has_repeats = self._was_reduced or sum(sizes.values()) < self._rows.height
        return Counts(sizes, {name: shown for name, _, shown in totals}, pl.concat(groups))

    def fronts(self, start: int, lengths: Mapping[str, int]) -> dict[str, list[int]]:
        """Return that many keys of each group, in order around the circle from `start`."""
        ranges = spans(self._rows.bytes)
        steps = [Span(max(first, start), last) for first, last in ranges if last >= start]
        steps += [Span(first, min(last, start - 1)) for first, last in ranges if first < start]
        fronts: dict[str, list[int]] = {name: [] for name in lengths}
        for span in steps:
            short = [name for name, front in fronts.items() if len(front) < lengths[name]]
            if not short:
                break
            rows = self._unique(span).filter(pl.col("group").is_in(short))
            for (name,), part in rows.partition_by("group", as_dict=True).items():
                fronts[name] += part["key"].sort().head(lengths[name] - len(fronts[name])).to_list()
        return fronts

    def files(self) -> pl.DataFrame:
        """Return how many `urls` each `file` lists of each `group`.

        A file that only repeats the URLs of other sections has 0.
        """

        def work(span: Span) -> pl.DataFrame:
            rows = self._with_sections(span)
            urls = pl.col("times")
            if self._may_repeat(rows):
                rows = self._by_preference(rows)
                urls *= pl.col("section") == pl.col("section").first().over("key")
            return rows.with_columns(urls=urls).group_by("file", "group").agg(pl.sum("urls"))

        counts = pl.concat(map_spans(work, self._rows.bytes))
        return counts.group_by("file", "group").sum().sort("file", "group")

    def _once_in_a_file(self, rows: pl.DataFrame) -> pl.DataFrame:
        self._was_reduced = True
        same = rows.drop("place", "times").columns
        return rows.group_by(same).agg(pl.min("place"), pl.sum("times"))[rows.columns]

    def _with_sections(self, span: Span) -> pl.DataFrame:
        rows = self._rows.get(span)
        rows = rows.with_columns(section=self.section_of(rows["label"]))
        return rows if self._grouped else rows.with_columns(group="section")

    def _unique(self, span: Span) -> pl.DataFrame:
        rows = self._with_sections(span)
        if self._may_repeat(rows):
            by_key = self._by_preference(rows).group_by("key")
            return by_key.agg(pl.first("group"), pl.min("place"))
        return rows.select("key", "group", "place")

    def _may_repeat(self, rows: pl.DataFrame) -> bool:
        return self._has_repeats is not False and rows["key"].n_unique() < rows.height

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
        for span in spans(self._rows.bytes):
            rows = self._with_sections(span).select("key", "section").unique()
            sizes.update(dict(rows["section"].value_counts().rows()))
            shared = rows.filter(pl.col("key").is_duplicated())
            repeated.update(dict(shared["section"].value_counts().rows()))

        def rank(name: str) -> tuple[bool, float, int, str]:
            return bool(_EXTRA_LIST.search(name)), repeated[name] / sizes[name], sizes[name], name

        return {name: place for place, name in enumerate(sorted(sizes, key=rank))}
