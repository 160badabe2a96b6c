"""Tables that may outgrow memory, and how to work on them a range of keys at a time.

Keys are hashes, so a range holds an even part of every table, and all rows about the same URLs.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from sitemapkit.core.parallel import WORKERS, Item, Result, bundled, ordered_map
from sitemapkit.core.spill import Spill, Ticket
from sitemapkit.core.table import copied

PART_BYTES = 16 << 20  # rows are gathered, sorted and stored in parts of about this size
_BUSY_BYTES = 36 << 20  # the input of all threads together; their work takes several times that
_SLOT_BITS = 6
_KEY_BITS = 64
_VIEW_BYTES = 16  # Polars keeps this much for each text, and leaves it out of its estimate

Reduce = Callable[[pl.DataFrame], pl.DataFrame]
"""Merges rows that are about the same thing. Its result may be given to it again."""


class Span(NamedTuple):
    """The keys from `first` to `last`, both included."""

    first: int
    last: int

    @classmethod
    def of(cls, ordered: pl.Series) -> "Span":
        """Return the span of sorted keys, of which there is at least one."""
        return cls(ordered[0], ordered[-1])

    def holds(self) -> pl.Expr:
        """Tell which rows have their `key` in the span."""
        return pl.col("key").is_between(pl.lit(self.first, pl.UInt64), pl.lit(self.last, pl.UInt64))


ALL_KEYS = Span(0, 2**_KEY_BITS - 1)


def new_spill() -> Spill:
    """Return a spill that keeps little in memory, since several may be open at once."""
    return Spill(room=PART_BYTES)


def size_of(rows: pl.DataFrame) -> int:
    """Return the bytes that rows take in memory."""
    return int(rows.estimated_size()) + _VIEW_BYTES * rows.height * rows.dtypes.count(pl.String())


def map_within_memory(
    work: Callable[[Item], Result], items: Iterable[Item], item_bytes: int = PART_BYTES
) -> Iterator[Result]:
    """Map in order, in only as many threads as there is room for items of this size."""
    return ordered_map(work, items, max(min(WORKERS, _BUSY_BYTES // (item_bytes + 1)), 1))


def in_parts(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Join small frames into parts that are worth storing."""
    return map(pl.concat, bundled(frames, size_of, PART_BYTES // 2))


class SpilledRows:
    """Frames in the order they came. They can be gone through any number of times.

    Without a spill they stay in memory.
    """

    def __init__(self, spill: Spill | None, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._spill = spill
        self._tickets: list[Ticket] = []
        self.height = self.bytes = 0
        for rows in frames:
            self.add(rows)

    def add(self, rows: pl.DataFrame) -> None:
        """Take more rows. Call it from one thread."""
        self._tickets.append(self._spill.put(rows) if self._spill else rows)
        self.height += rows.height
        self.bytes += size_of(rows)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self._get, self._tickets)

    def map(self, work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        """Work on each frame in threads, and yield the results in order."""
        usual = self.bytes // max(len(self._tickets), 1)
        return map_within_memory(lambda each: work(self._get(each)), self._tickets, usual)

    def _get(self, ticket: Ticket) -> pl.DataFrame:
        if isinstance(ticket, pl.DataFrame):
            return ticket
        assert self._spill
        return self._spill.get(ticket)


def partitioned(
    spill: Spill, frames: Iterable[pl.DataFrame], by: Callable[[pl.DataFrame], pl.Series]
) -> dict[int, SpilledRows]:
    """Divide rows by the number that `by` gives each. They keep their order."""
    found: defaultdict[int, SpilledRows] = defaultdict(lambda: SpilledRows(spill))
    for rows in map(pl.concat, bundled(frames, size_of, PART_BYTES)):
        for number, piece in _pieces(rows, by(rows)):
            found[number].add(piece)
    return dict(found)


class KeyRanges:
    """Rows divided by the first bits of their `key`. Any thread may read them.

    `frames` must yield at least one frame. Give `reduce` if a key can come millions of times, since
    its rows cannot be divided. It is applied only to a large table, and only piece by piece.
    `shift` is the number of a key's last bits that do not count for its range.
    """

    def __init__(
        self,
        spill: Spill | None,
        frames: Iterable[pl.DataFrame],
        reduce: Reduce | None = None,
        shift: int | None = None,
    ) -> None:
        self._spill, self._reduce = spill, reduce
        self._shift = _KEY_BITS - _SLOT_BITS if shift is None else shift
        self._slots: defaultdict[int, SpilledRows] = defaultdict(lambda: SpilledRows(spill))
        self._undivided = SpilledRows(spill)
        for rows in map(pl.concat, bundled(frames, size_of, PART_BYTES)):
            self._empty = rows.clear()
            if not self._slots and size_of(rows) < PART_BYTES // 4:  # so these are all the rows
                self._undivided.add(rows.rechunk())
            else:
                self._divide(rows)
        stored = (self._undivided, *self._slots.values())
        self.height = sum(each.height for each in stored)
        self.bytes = sum(each.bytes for each in stored)

    def get(self, span: Span = ALL_KEYS) -> pl.DataFrame:
        """Return the rows in a span. Those of one key are in the order they came."""
        first, last = (key >> self._shift for key in span)
        numbers = sorted(number for number in self._slots if first <= number <= last)
        pieces = (piece for number in numbers for piece in self._slots[number])
        rows = pl.concat([self._empty, *self._undivided, *pieces], rechunk=True)
        is_whole_slots = span == (first << self._shift, ((last + 1) << self._shift) - 1)
        is_exact = span == ALL_KEYS or (is_whole_slots and not self._undivided.height)
        return rows if is_exact else rows.filter(span.holds())

    def map(self, work: Callable[[pl.DataFrame], Result]) -> Iterator[Result]:
        """Work in threads on ever later ranges, each small enough even if its rows are long."""
        parts = (pl.concat(frames, rechunk=True) for frames in self._parts())
        return map_within_memory(work, parts)

    def has(self, keys: pl.Series) -> pl.Series:
        """Tell which of a few keys have a row."""
        wanted = keys.implode()
        found = (self.get(span)["key"] for span in spans(self.bytes))
        return keys.is_in(pl.concat(own.filter(own.is_in(wanted)) for own in found).implode())

    @property
    def is_one_part(self) -> bool:
        """Tell whether `map` takes all rows at once."""
        return self.bytes < PART_BYTES

    def _divide(self, rows: pl.DataFrame) -> None:
        if self._reduce and rows["key"].n_unique() < 0.9 * rows.height:
            rows = copied(self._reduce(rows))
        numbers = pl.select(rows["key"] // pl.lit(1 << self._shift, pl.UInt64)).to_series()
        for number, piece in _pieces(rows, numbers):
            self._slots[number].add(piece)

    def _parts(self) -> Iterator[list[pl.DataFrame]]:
        if self.is_one_part:
            yield [self.get()]
            return
        slots = (self._slots[number] for number in sorted(self._slots))
        for some in bundled(slots, lambda slot: slot.bytes, PART_BYTES // 2):
            frames = (piece for slot in some for piece in slot)
            if some[-1].bytes <= 2 * PART_BYTES or self._shift < _SLOT_BITS:
                yield list(frames)
            else:
                with new_spill() as spill:
                    finer = KeyRanges(spill, frames, self._reduce, self._shift - _SLOT_BITS // 2)
                    yield from finer._parts()


def spans(table_bytes: int) -> list[Span]:
    """Cut all keys into enough spans for tables of this size together."""
    bits = min((4 * table_bytes // PART_BYTES).bit_length(), _SLOT_BITS)
    width = 1 << (_KEY_BITS - bits)
    return [Span(number * width, (number + 1) * width - 1) for number in range(1 << bits)]


def map_spans(work: Callable[[Span], Result], table_bytes: int) -> Iterator[Result]:
    """Work in threads on each span of tables of this size together, in the order of the keys."""
    found = spans(table_bytes)
    return map_within_memory(work, found, table_bytes // len(found))


def total_bytes(tables: Sequence[KeyRanges]) -> int:
    """Return the size of several tables together."""
    return sum(table.bytes for table in tables)


def _pieces(rows: pl.DataFrame, numbers: pl.Series) -> Iterator[tuple[int, pl.DataFrame]]:
    if rows.is_empty():
        return
    if numbers.is_sorted():  # as stored tables are
        start = 0
        for length, number in numbers.rle().struct.unnest().iter_rows():
            yield number, rows.slice(start, length)
            start += length
        return
    numbered = rows.with_columns(numbers.alias("\0number"))
    pieces = numbered.partition_by("\0number", as_dict=True, include_key=False)
    for (number,), piece in pieces.items():
        yield number, piece
