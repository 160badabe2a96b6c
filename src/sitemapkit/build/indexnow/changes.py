"""The URLs that a run adds, changes or removes. The run itself knows them only by their hashes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import polars as pl

from sitemapkit.build.preparing import Change
from sitemapkit.build.previous.matching import Matches
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.store.entry_store import EntryStore, Segment, keys
from sitemapkit.build.xml import entries
from sitemapkit.core.parallel import Item
from sitemapkit.core.spill import numbers


class Changes:
    """Read them before the old files are replaced. A URL that only moves is no change."""

    def __init__(self, change: Change) -> None:
        self.store, self.markup = change.new.store, change.new.markup
        self.previous, self.foreign = change.old.previous, change.comparison.foreign
        self.matches, self.old_hashes = change.comparison.matches, change.comparison.hashes

    @property
    def removed(self) -> int:
        """How many URLs leave."""
        return self.matches.removed.total() if self.matches else 0

    def __len__(self) -> int:
        return sum(self._added_or_changed_by_segment) + self.removed

    def urls(self, most: int) -> Iterator[pl.Series]:
        """Yield at most so many. Removals come first, since no sitemap tells of them."""
        if self.removed:
            yield from self._gone(most)
        yield from self._added_or_changed(most - self.removed)

    @cached_property
    def _added_or_changed_by_segment(self) -> list[int]:
        store, matches = self.store, self.matches
        return list(
            store.spill.map(lambda p: len(_changed_offsets(store, matches, p)), store.segments)
        )

    def _gone(self, most: int) -> Iterator[pl.Series]:
        store, old, previous = self.store, self.old_hashes, self.previous
        spill, buckets = store.spill, numbers(store.hashes, old)
        share = most if self.removed <= most else most // len(buckets)

        def lost(number: int) -> pl.DataFrame:
            kept = store.live(store.hashes.get(number))
            found = old.get(number).join(kept, on="key", how="anti")
            return found.unique("key").sort("old_file").select("key", "old_file").head(share)

        def named(item: tuple[PublishedFile, pl.Series]) -> pl.DataFrame:
            batches = previous.entries(replace(item[0], touched=None))  # reading makes notes on it
            found = (_among(rows["loc"], item[1]) for rows in batches)
            return pl.concat([pl.Series("loc", dtype=pl.String), *found]).to_frame()

        gone = spill.concat(lost, buckets)
        if self.foreign:
            return (_among(urls, gone["key"]) for urls in self.foreign.urls())
        by_file = gone.sort("old_file").partition_by("old_file")
        return self._read(named, [(previous.files[g["old_file"][0]], g["key"]) for g in by_file])

    def _added_or_changed(self, most: int) -> Iterator[pl.Series]:
        store, matches, markup = self.store, self.matches, self.markup

        def named(item: tuple[Segment, int]) -> pl.DataFrame:
            segment, room = item
            xml = segment.xml.get(_changed_offsets(store, matches, segment).head(room))
            return entries.loc_of(markup.editable(xml)).replace("", None).to_frame()

        wanted = []
        for segment, count in zip(store.segments, self._added_or_changed_by_segment, strict=True):
            if count and most > 0:
                wanted.append((segment, most))
            most -= count
        return self._read(named, wanted)

    def _read(self, work: Callable[[Item], pl.DataFrame], items: list[Item]) -> Iterator[pl.Series]:
        spill = self.store.spill
        return (spill.get(ticket).to_series() for ticket in spill.map(work, items))


def _changed_offsets(store: EntryStore, matches: Matches | None, segment: Segment) -> pl.Series:
    """Return the offsets of a segment's added and changed entries."""
    live = store.is_live(segment)
    return (
        live & matches.of(segment)["unchanged"].ne_missing(True) if matches else live
    ).arg_true()


def _among(urls: pl.Series, wanted: pl.Series) -> pl.Series:
    return urls.filter(keys(urls).is_in(wanted.implode()))
