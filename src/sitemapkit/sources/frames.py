"""Polars frames, and Parquet files."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import CHUNK_ROWS, Chunk, as_entries, pick_columns


def read_frame(frame: pl.DataFrame | pl.LazyFrame, source: str, row: int = 1) -> Iterator[Chunk]:
    """Read a frame whose first row is number `row`. A lazy one is streamed."""
    try:
        frame = frame.select(
            map(pl.selectors.by_name, pick_columns(frame.collect_schema().names(), source).values())
        )
        batches: Iterator[pl.DataFrame]
        if isinstance(frame, pl.LazyFrame):
            batches = iter(frame.collect_batches(chunk_size=CHUNK_ROWS))
        else:
            batches = frame.iter_slices(CHUNK_ROWS)
        for batch in batches:
            yield Chunk(source, partial(as_entries, batch, row, source))
            row += batch.height
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"Cannot read {source} from row {row}: {reason}. Export it again."
        ) from error
