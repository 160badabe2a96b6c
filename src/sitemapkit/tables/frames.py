"""Polars frames, and Parquet files."""

from collections.abc import Iterable, Iterator
from datetime import date
from enum import Enum
from functools import partial

import polars as pl
import polars.selectors as cs

from sitemapkit.core.errors import SourceError
from sitemapkit.tables.chunk import CHUNK_ROWS, Chunk, Reading, as_entries
from sitemapkit.tables.columns import SAMPLE_ROWS
from sitemapkit.tables.names import Cells

_CHUNK_BYTES = 5 << 20


def read_frame(
    frame: pl.DataFrame | pl.LazyFrame, source: str, reading: Reading
) -> Iterator[Chunk]:
    """Read a frame. A lazy one is streamed."""
    row = 1
    try:
        head = frame.head(SAMPLE_ROWS).lazy().collect()
        picked = reading.columns.pick(head.columns, samples(head), source)
        places = sorted(set(picked.values()))
        picked = {field: places.index(place) for field, place in picked.items()}
        frame = frame.select(pl.nth(places))
        size = rows_per_chunk(head.select(pl.nth(places)))
        batches: Iterator[pl.DataFrame]
        if isinstance(frame, pl.LazyFrame):
            batches = iter(frame.collect_batches(chunk_size=size))
        else:
            batches = frame.iter_slices(size)
        for batch in batches:
            yield Chunk(source, partial(as_entries, batch, picked, row, source))
            row += batch.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"Cannot read {source} from row {row}: {reason}.", remedy="Export it again."
        ) from error


def samples(head: pl.DataFrame) -> list[Cells]:
    """Return the cells of each column of a frame's first rows."""
    # Python has no date for a year 0 or 10000, which databases use for "never".
    head = head.head(SAMPLE_ROWS).with_columns((cs.date() | cs.datetime()).cast(pl.String))
    return [[] if column.dtype.is_nested() else filled_cells(column) for column in head]


def filled_cells(values: Iterable[object]) -> list[str]:
    """Return the values that are not empty, as trimmed text."""
    return [cell for value in values if (cell := (as_text(value) or "").strip())]


def numbered_chunks(frame: pl.DataFrame, row: int, source: str) -> Iterator[Chunk]:
    """Cut a frame that has fields for columns into chunks, counting its rows from `row`."""
    parts = frame.with_row_index("line", row).iter_slices(rows_per_chunk(frame))
    return (Chunk(source, part.clone) for part in parts)


def rows_per_chunk(head: pl.DataFrame) -> int:
    """Entries with extensions are many times as large, so fewer go in a chunk."""
    row_bytes = int(head.rechunk().estimated_size()) // max(head.height, 1) + 1
    return max(min(CHUNK_ROWS, _CHUNK_BYTES // row_bytes), 100)


def as_text(value: object) -> str | None:
    """Keep each time's own zone, or lack of one: a typed column would force one on all."""
    if isinstance(value, Enum):
        value = value.value
    if value is None or type(value).__name__ == "NAType":  # pandas' NA cannot be compared
        return None
    if not hasattr(value, "__len__") and value != value:
        return None
    if isinstance(value, date):
        return value.isoformat()
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
    return data.decode(errors="replace")
