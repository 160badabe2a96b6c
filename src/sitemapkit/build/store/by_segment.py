"""Facts about stored rows, which come in any order and go out a batch of entries at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore, Segment
from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Buckets, Ticket, numbers

BATCH_BYTES = 12 << 20  # of entries, and of their facts
_FACT_BYTES = 100  # what working on a fact takes, apart from its text
_MIN_SPAN = 1 << 15  # rows in a bucket: with fewer, each segment is read many times

_Batch = tuple[Segment, list[Ticket]]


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
        span = max(store.height // store.spill.bucket_count + 1, _MIN_SPAN)
        self._key = (pl.col("row") // span).cast(pl.UInt64).alias("key")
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

    def map(
        self, work: Callable[[Segment, pl.Series, pl.DataFrame], Result], _at_once: int = 0
    ) -> Iterator[Result]:
        """Give `work` a segment, offsets in it, and their facts, in the order of the rows.

        `entry` numbers the offsets. The copies of a shared fact have the same `fact` number.
        """
        spill = self._store.spill

        def run(batch: _Batch) -> Result:
            segment, facts = batch[0], pl.concat(map(spill.get, batch[1]), rechunk=True)
            rows = _rows(facts).sort("row", maintain_order=True)
            offsets = rows["row"].unique(maintain_order=True) - segment.start
            own = facts[rows["fact"]].drop("row")
            own = own.with_columns(rows["fact"], entry=rows["row"].rle_id())
            return work(segment, offsets, own)

        return spill.map(run, chain.from_iterable(spill.map(self._cut, numbers(self._buckets))))

    def _cut(self, number: int) -> list[_Batch]:
        """Divide a bucket into batches. One that is too large for memory is read twice."""
        spill, head = self._store.spill, list(islice(self._buckets.pieces(number), 2))
        is_small = len(head) < 2
        starts = self._batch_starts(head if is_small else self._buckets.pieces(number))
        if not starts:
            return []
        batches: dict[int, _Batch] = {row: (segment, []) for row, segment in starts.items()}
        firsts = pl.lit(pl.Series(sorted(starts), dtype=pl.UInt32))
        key = firsts.gather(firsts.search_sorted(pl.col("row"), "right") - 1).alias("key")
        for piece in head if is_small else self._buckets.pieces(number):
            parts = _divided(piece, key).partition_by("key", as_dict=True, include_key=False)
            for (first,), part in parts.items():
                batches[first][1].append(part if is_small else spill.put(part))
        return list(batches.values())

    def _batch_starts(self, pieces: Iterable[pl.DataFrame]) -> dict[int, Segment]:
        """Return the first row of each batch, with its segment, in the order of the segments."""
        store, weights = self._store, pl.Schema({"row": pl.UInt32, "bytes": pl.Int64}).to_frame()
        for piece in pieces:
            texts = (each.str.len_bytes() for each in piece if each.dtype == pl.String)
            sizes = piece.with_columns(bytes=pl.sum_horizontal(_FACT_BYTES, *texts))["bytes"]
            rows = _rows(piece)
            more = rows.select("row", sizes.cast(pl.Int64).gather(rows["fact"]))
            weights = pl.concat([weights, more]).group_by("row").sum()
        weights = weights.sort("row")
        starts: dict[int, Segment] = {}
        for segment, offsets in store.segments_with(weights["row"]):
            entry_sizes = store.spill.get(segment.facts)["size"].gather(offsets)
            first = weights["row"].search_sorted(segment.start, "left")
            sizes = weights["bytes"].slice(first, len(offsets)) + entry_sizes
            starts |= {segment.start + offsets[each[0]]: segment for each in batches_of(sizes)}
        return starts


def batches_of(sizes: pl.Series) -> list[pl.Series]:
    """Cut the offsets of some sizes into batches of about equal bytes."""
    totals = sizes.cast(pl.Int64).cum_sum()
    count = totals[-1] // BATCH_BYTES + 1
    firsts = ((totals - 1) * count // totals[-1]).is_first_distinct().arg_true()
    ends = pairwise([*firsts, len(sizes)])
    return [pl.int_range(first, end, dtype=pl.UInt32, eager=True) for first, end in ends]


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
