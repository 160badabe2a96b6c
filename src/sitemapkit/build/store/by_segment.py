"""Facts about stored rows, which come in any order and go out a batch of entries at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore, Segment
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Ticket, numbers

BATCH_BYTES = 8 << 20  # of entries, and of their facts
_FACT_BYTES = 100  # what working on a fact takes, apart from its text


class Batch(NamedTuple):
    """Some of a segment's entries, by their `offsets`, and the facts about them.

    In `facts`, `entry` numbers the offsets. The copies of a shared fact have one `fact` number.
    """

    segment: Segment
    offsets: pl.Series
    xml: pl.Series
    facts: pl.DataFrame


class _Task(NamedTuple):
    """All `offsets` in a segment that have facts, and those facts batch by batch."""

    segment: Segment
    offsets: Ticket
    batches: list[list[Ticket]]


class BySegment:
    """Each fact has a `row` and the given columns.

    If `row` is given as a list type, a fact is about several rows, and is stored once for those
    that are near each other. Such facts must pass through `addressed`.
    """

    def __init__(
        self,
        store: EntryStore,
        facts: Iterable[Ticket] = (),
        **columns: pl.DataType | type[pl.DataType],
    ) -> None:
        self._store, self._is_shared = store, "row" in columns
        span = store.height // store.spill.bucket_count + 1
        segment_start = _last_up_to_row(each.start for each in store.segments)
        self._key = (segment_start // span).cast(pl.UInt64).alias("key")
        schema = pl.Schema({"key": pl.UInt64, "row": pl.UInt32, **columns})
        self._buckets = Buckets(store.spill, schema)
        for each in facts:
            self.add(each)

    def addressed(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Repeat each fact for every bucket that has some of its rows. Any thread may call it."""
        return _divided(facts, self._key)

    def add(self, facts: Ticket) -> None:
        """Take more facts. Call it from one thread."""
        self._buckets.add(facts, *([] if self._is_shared else [self._key]))

    def map_batches(self, work: Callable[[Batch], Result]) -> Iterator[Result]:
        """Give `work` the entries that have facts, in the order of their rows."""
        spill = self._store.spill

        def run(task: _Task) -> list[Result]:
            segment, all_offsets = task.segment, spill.get(task.offsets).to_series()
            xml, results, done = segment.xml.get(all_offsets), [], 0
            for tickets in task.batches:
                facts = pl.concat(map(spill.get, tickets), rechunk=True)
                rows = _rows(facts).sort("row", maintain_order=True)
                entry = rows["row"].rle_id().alias("entry")
                facts = facts[rows["fact"]].drop("row").with_columns(rows["fact"], entry)
                own = slice(done, done + entry[-1] + 1)
                results.append(work(Batch(segment, all_offsets[own], xml[own], facts)))
                done = own.stop
            return results

        tasks = chain.from_iterable(spill.map(self._tasks, numbers(self._buckets)))
        return chain.from_iterable(spill.map(run, tasks))

    def _tasks(self, number: int) -> list[_Task]:
        """Divide a bucket into batches. One that is too large for memory is read twice."""
        store, spill = self._store, self._store.spill
        weights, small = _bytes_by_row(self._buckets.pieces(number))
        tasks, by_first_row = [], dict[int, list[Ticket]]()
        for segment, offsets in store.segments_with(weights["row"]):
            first = weights["row"].search_sorted(segment.start, "left")
            sizes = spill.get(segment.facts)["size"].gather(offsets)
            sizes += weights["bytes"].slice(first, len(offsets))
            starts = [segment.start + offsets[each[0]] for each in batches_of(sizes)]
            batches = [by_first_row.setdefault(start, []) for start in starts]
            tasks.append(_Task(segment, offsets.to_frame(), batches))
        if not tasks:
            return []
        key = _last_up_to_row(by_first_row).alias("key")
        for piece in small or self._buckets.pieces(number):
            parts = _divided(piece, key).partition_by("key", as_dict=True, include_key=False)
            for (start,), part in parts.items():
                by_first_row[start].append(part if small else spill.put(part))
        return tasks


def batches_of(sizes: pl.Series) -> list[pl.Series]:
    """Cut the offsets of some sizes into batches of about equal bytes."""
    totals = sizes.cast(pl.Int64).cum_sum()
    count = totals[-1] // BATCH_BYTES + 1
    firsts = ((totals - 1) * count // totals[-1]).is_first_distinct().arg_true()
    ends = pairwise([*firsts, len(sizes)])
    return [pl.int_range(first, end, dtype=pl.UInt32, eager=True) for first, end in ends]


def _bytes_by_row(pieces: Iterable[pl.DataFrame]) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Return, sorted, each `row` with the `bytes` of its facts; and the pieces, if small."""
    totals = pl.Schema({"row": pl.UInt32, "bytes": pl.Int64}).to_frame()
    small: list[pl.DataFrame] = []
    room = float(BATCH_BYTES)
    for facts in pieces:
        texts = (each.str.len_bytes() for each in facts if each.dtype == pl.String)
        sizes = facts.with_columns(bytes=pl.sum_horizontal(_FACT_BYTES, *texts))["bytes"]
        if facts["row"].dtype.is_nested():  # most steps copy a shared text only once
            sizes //= facts["row"].list.len().clip(1, 2)
        rows = _rows(facts)
        more = rows.select("row", sizes.cast(pl.Int64).gather(rows["fact"]))
        totals = pl.concat([totals, more]).group_by("row").sum()
        room -= facts.estimated_size()
        small = [*small, facts] if room > 0 else []
    return totals.sort("row"), small


def _last_up_to_row(starts: Iterable[int]) -> pl.Expr:
    """Return the greatest of the starts that is not past `row`."""
    ordered = pl.lit(pl.Series(sorted(starts), dtype=pl.UInt32))
    return ordered.gather(ordered.search_sorted(pl.col("row"), "right") - 1)


def _rows(facts: pl.DataFrame) -> pl.DataFrame:
    """Return each `row` with the number of its `fact`."""
    rows = facts.select("row").with_row_index("fact")
    return rows.explode("row") if facts["row"].dtype.is_nested() else rows


def _divided(facts: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
    """Give each fact the `key` of its row. A shared one is repeated for each key of its rows."""
    if not facts["row"].dtype.is_nested():
        return facts.with_columns(key)
    parts = _rows(facts).with_columns(key).group_by("fact", "key", maintain_order=True).agg("row")
    return facts[parts["fact"]].with_columns(parts["key"], parts["row"])
