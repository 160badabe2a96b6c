"""Changes entries that are stored already: the old row is dropped, and a new one added."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore, NewSegment, Segment, keys
from sitemapkit.build.xml import entries
from sitemapkit.build.xml.parts import Parts


class Revision(NamedTuple):
    """New entries, and the `rows` that they replace."""

    rows: pl.Series
    segment: NewSegment


def revision(store: EntryStore, segment: Segment, offsets: pl.Series, xml: pl.Series) -> Revision:
    """Store new text, spelt as ours, for some of a segment's entries. Any thread may call it."""
    return with_keys(store, segment, offsets, xml, keys(entries.loc_of(xml)))


def with_keys(
    store: EntryStore, segment: Segment, offsets: pl.Series, xml: pl.Series | Parts, keys: pl.Series
) -> Revision:
    """Do as `revision` does, for entries whose `keys` are known."""
    labels = segment.read_facts(store.spill)["label"].gather(offsets)
    new = store.new_segment(keys, xml, labels, entries.has_news(xml))
    return Revision(offsets + segment.start, new)


def apply(store: EntryStore, revisions: Iterable[Revision]) -> int:
    """Put the revisions in the store, each as it comes, and return how many entries changed."""
    replaced = [pl.Series(dtype=pl.UInt32)]
    for rows, segment in revisions:
        replaced.append(rows)
        store.add(segment)
        store.census.add(segment.counts, sign=-1)
    store.drop(pl.concat(replaced))
    return sum(map(len, replaced))
