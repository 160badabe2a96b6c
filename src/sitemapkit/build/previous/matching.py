"""Finds where each URL of a run was in the old tree."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from sitemapkit.build.plan.filling import Load
from sitemapkit.build.store.entry_store import EntryStore, Segment, content_hashes, keys
from sitemapkit.core.spill import Buckets, Spill, Ticket, aligned, numbers

HASHES = pl.Schema({"key": pl.UInt64, "content": pl.UInt64, "old_file": pl.UInt32})
# `found` is twice the old file's id, and one more if the entry is unchanged.
_PAIRS = pl.Schema({"key": pl.UInt16, "row": pl.UInt32, "found": pl.UInt32})
_Paired = tuple[pl.DataFrame, pl.DataFrame, Counter[int], Counter[int]]


@dataclass
class OldFile:
    """A published file. One without a `number` cannot be kept: it is foreign, or a bridge."""

    name: str
    section: str | None
    slug: str = ""
    number: int | None = None
    load: Load = field(default_factory=Load)
    """All of its entries."""
    untouched: Load = field(default_factory=Load)
    """The entries that an update leaves as they are, and that are therefore not in the store."""
    size: int = 0
    stale: bool = False
    """It must be written again whatever its entries are."""
    frozen: bool = False
    """It is in a section that the run leaves alone, and stays as it is whatever the options are."""


@dataclass(frozen=True)
class Matches:
    """Where each row was in the old tree.

    `second_copies` has the `row`, `old_file` and `unchanged` of URLs that an interrupted run left
    in two files. `removed` counts by file the URLs that are gone, and `unexplained` those of them
    that the user did not name.
    """

    spill: Spill
    tickets: dict[int, list[Ticket]]
    second_copies: pl.DataFrame
    removed: Counter[int]
    unexplained: Counter[int]

    def of(self, segment: Segment) -> pl.DataFrame:
        """Return each row's `old_file` id, null for a new URL, and whether it is `unchanged`."""
        found = pl.concat(map(self.spill.get, self.tickets[segment.start]), rechunk=True)["found"]
        return pl.DataFrame({"old_file": found // 2, "unchanged": (found & 1) == 1})


def old_hashes(
    entries: pl.DataFrame, repaired: bool = False, has_digests: bool = False
) -> pl.DataFrame:
    """Return the `HASHES` of old entries that have `loc`, `xml` and `old_file`."""
    return entries.select(
        keys(entries["loc"], repaired), content_hashes(entries["xml"], has_digests), "old_file"
    )


def match(store: EntryStore, old: Buckets, named: pl.Series | None) -> Matches:
    """Pair the store's rows with the old tree's. `named` has the keys of URLs to be removed."""
    unchanged = (pl.col("content") == pl.col("content_old")).alias("unchanged")
    found = (pl.col("old_file") * 2 + unchanged).alias("found")
    spill = store.spill
    span = store.height // spill.bucket_count + 1

    def pair(new: pl.DataFrame, before: pl.DataFrame) -> _Paired:
        new, before = store.live(new).with_row_index("place"), before.with_row_index("offset")
        pairs = new.join(before, on="key", suffix="_old")
        paired = _among(before.height, pairs["offset"])
        gone = before.filter(~paired).unique("key")
        second_copies = pairs.clear()
        if min(paired.sum(), _among(new.height, pairs["place"]).sum()) < pairs.height:
            pairs, second_copies = _pair_repeats(new, before)
        return (
            pairs.select_seq("row", found, key=(pl.col("row") // span).cast(pl.UInt16)),
            second_copies.select_seq("row", "old_file", unchanged),
            _by_file(gone),
            _by_file(gone if named is None else gone.filter(~pl.col("key").is_in(named.implode()))),
        )

    def pair_bucket(number: int) -> list[_Paired]:
        return [pair(*some) for some in aligned(number, store.hashes, old)]

    by_row = Buckets(spill, _PAIRS)
    second_copies, removed, unexplained = [], Counter[int](), Counter[int]()
    buckets = spill.map(pair_bucket, numbers(store.hashes, old))
    for pairs, spare, gone, unnamed in chain.from_iterable(buckets):
        by_row.add(pairs)
        second_copies.append(spill.get(spare))
        removed.update(gone)
        unexplained.update(unnamed)

    def spread(number: int) -> dict[int, Ticket]:
        """Put a span of rows in their order, and cut it where the segments end."""
        first, height = (number * span, span) if by_row.is_split else (0, store.height)
        pairs = by_row.get(number)
        laid = pairs["found"].clear(height).scatter(pairs["row"] - first, pairs["found"]).to_frame()
        ends = ((p.start, p.start - first, p.start + p.height - first) for p in store.segments)
        return {
            segment: spill.put(laid[max(start, 0) : end])
            for segment, start, end in ends
            if start < height and end > 0
        }

    tickets = defaultdict(list)
    for pieces in spill.map(spread, numbers(by_row)):
        for segment, ticket in pieces.items():
            tickets[segment].append(ticket)
    return Matches(spill, tickets, pl.concat(second_copies), removed, unexplained)


def _among(height: int, offsets: pl.Series) -> pl.Series:
    return pl.Series([0], dtype=pl.UInt8).new_from_index(0, height).scatter(offsets, 1) == 1


def _by_file(rows: pl.DataFrame) -> Counter[int]:
    return Counter(dict(rows["old_file"].value_counts().iter_rows()))


def _pair_repeats(new: pl.DataFrame, old: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pair the nth copy of a URL with its nth old copy; also return the old copies left over."""
    nth = pl.int_range(pl.len()).over("key")
    new = new.sort("content", "row").with_columns(nth=nth)
    old = old.sort("content", "old_file").with_columns(nth=nth)
    spare = old.join(new, on=["key", "nth"], how="anti")
    return (
        new.join(old, on=["key", "nth"], suffix="_old"),
        new.filter(nth=0).join(spare, on="key", suffix="_old"),
    )
