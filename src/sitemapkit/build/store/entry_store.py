"""Every entry of a run, kept on disk in segments. Rows are numbered from 0 across segments."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from sitemapkit.build.store.shared_texts import SharedTexts
from sitemapkit.build.store.texts import Texts
from sitemapkit.build.xml import digests
from sitemapkit.build.xml.parts import Parts
from sitemapkit.core import urltext
from sitemapkit.core.errors import SourceError
from sitemapkit.core.spill import Buckets, Spill, Ticket
from sitemapkit.sections.labels import Census

MAX_ROWS = 2**32 - 1
_FEW_LABELS = 1000


def keys(locs: pl.Series, repaired: bool = False) -> pl.Series:
    """Hash URLs. The hash is Polars' own, so it is good for one run only and is never stored."""
    return urltext.identity(locs, repaired).hash().alias("key")


def content_hashes(xml: pl.Series | Parts, has_digests: bool) -> pl.Series:
    """Hash entries, to tell whether they have changed."""
    xml = xml.joined() if isinstance(xml, Parts) else xml
    return (digests.without(xml) if has_digests else xml).hash().alias("content")


def sizes(xml: pl.Series | Parts) -> pl.Series:
    """Return the bytes that each entry takes in a file, its line break included."""
    lengths = xml.len_bytes() if isinstance(xml, Parts) else xml.str.len_bytes()
    return (lengths + 1).alias("size")


class NewSegment(NamedTuple):
    """A segment that has been stored but has no row numbers yet."""

    xml: Texts | SharedTexts
    facts: Ticket
    hashes: Ticket
    counts: Ticket


@dataclass(frozen=True)
class Segment:
    """`xml` holds the entries; `facts` their `label`, `size`, whether they are `news`, and
    whether the label is `from_column`, which outranks a rule and a file's name. A few labels
    are stored as an Enum.
    """

    start: int
    height: int
    xml: Texts | SharedTexts
    facts: Ticket

    def read_facts(self, spill: Spill) -> pl.DataFrame:
        """Return the facts, with each label as text."""
        return spill.get(self.facts).with_columns(pl.col("label").cast(pl.String))

    def own(self, rows: pl.Series) -> pl.Series:
        """Return the offsets in this segment of those of the sorted rows that are in it."""
        first, last = rows.search_sorted(
            pl.Series([self.start, self.start + self.height], dtype=rows.dtype), "left"
        )
        return rows.slice(first, last - first) - self.start

    def mask(self, rows: pl.Series) -> pl.Series:
        """Tell which of this segment's rows are among the sorted rows."""
        offsets = self.own(rows)
        mask = pl.repeat(False, self.height, eager=True)
        return mask.scatter(offsets, True) if len(offsets) else mask


class EntryStore:
    """Takes entries in batches. With `compare`, it also hashes their content.

    If entries may have digests, `has_digests` must be set: they are no change of content.
    """

    def __init__(self, spill: Spill, compare: bool, has_digests: bool = False) -> None:
        self.spill, self.has_digests = spill, has_digests
        self._compare = compare
        columns = {"key": pl.UInt64, "row": pl.UInt32} | ({"content": pl.UInt64} if compare else {})
        self.hashes = Buckets(spill, pl.Schema(columns))
        self.census = Census(spill)
        self.segments: list[Segment] = []
        self.height = 0
        self._live = pl.Series(dtype=pl.Boolean)

    def new_segment(
        self,
        hashes: pl.Series,
        xml: pl.Series | Parts,
        labels: pl.Series,
        news: pl.Series | None = None,
        from_column: pl.Series | bool = False,
        has_digests: bool = False,
    ) -> NewSegment:
        """Do the heavy part of adding entries. `hashes` are `keys`. Any thread may call it."""
        labels = labels.alias("label")
        counts = Census.count(labels)
        if counts.height < _FEW_LABELS:
            labels = labels.cast(pl.Enum(counts["label"]))
        facts = pl.DataFrame([labels, sizes(xml)])
        facts = facts.with_columns(news=False if news is None else news, from_column=from_column)
        content = [content_hashes(xml, has_digests or self.has_digests)] if self._compare else []
        texts: Texts | SharedTexts
        if isinstance(xml, Parts):
            texts = SharedTexts(self.spill, xml)
        else:
            order = _by_label(labels) if 1 < counts.height < _FEW_LABELS else None
            texts = Texts(self.spill, xml, order)
        return NewSegment(texts, self.spill.put(facts), pl.DataFrame([hashes, *content]), counts)

    def add(self, segment: NewSegment) -> None:
        """Give a segment the next row numbers."""
        if not (height := segment.hashes.height):
            return
        if self.height + height > MAX_ROWS:
            raise SourceError(f"One run takes at most {MAX_ROWS:,} rows. Build the site in parts.")
        self.segments.append(Segment(self.height, height, segment.xml, segment.facts))
        rows = pl.int_range(self.height, self.height + height, dtype=pl.UInt32)
        self.hashes.add(segment.hashes, rows.alias("row"))
        self.census.add(segment.counts)
        self.height += height

    def drop(self, rows: pl.Series) -> None:
        """Keep rows from being written."""
        if len(rows):
            self._live = self._live_up_to(0, self.height).rechunk().scatter(rows, False)

    def contains(self, urls: pl.Series) -> pl.Series:
        """Tell which of a few URLs have a row. It reads every hash."""
        wanted = keys(urls)
        found = (each["key"].filter(each["key"].is_in(wanted.implode())) for each in self.hashes)
        return wanted.is_in(pl.concat(found).implode())

    def count_dropped(self, before: int) -> int:
        """Count the dropped rows among the first."""
        return int((~self._live.head(before)).sum())

    def is_live(self, segment: Segment) -> pl.Series:
        """Tell which of a segment's rows are to be written."""
        return self._live_up_to(segment.start, segment.height)

    def live(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return those whose `row` is to be written."""
        if self._live.is_empty():
            return rows
        return rows.filter(self._live.gather(rows["row"], null_on_oob=True).fill_null(True))

    def segments_with(self, rows: pl.Series) -> Iterator[tuple[Segment, pl.Series]]:
        """Yield each segment that has some of the sorted rows, with their offsets in it."""
        first, last = (rows[0], rows[-1]) if len(rows) else (0, -1)
        near = [
            segment
            for segment in self.segments
            if first < segment.start + segment.height and segment.start <= last
        ]
        return ((segment, offsets) for segment in near if len(offsets := segment.own(rows)))

    def _live_up_to(self, start: int, height: int) -> pl.Series:
        """`_live` ends where the store did when a row was last dropped."""
        known = self._live.slice(start, height)
        return known.extend_constant(True, height - len(known))


def _by_label(labels: pl.Series) -> pl.Series:
    """Return the offsets of the rows, with those of one label together."""
    groups = labels.to_physical().to_frame().with_row_index().group_by("label")
    return groups.agg("index")["index"].explode()
