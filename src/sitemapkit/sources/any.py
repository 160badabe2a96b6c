"""Tells what kind of source the caller gave."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import Chunk
from sitemapkit.sources.files import read_file
from sitemapkit.sources.frames import read_frame
from sitemapkit.sources.objects import SOURCE, read_objects

Rows = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | Iterable[Any]


class Files(tuple[str, ...]):
    """Strings that are certainly names of files, and not URLs."""


def read_rows(rows: Rows) -> Iterator[Chunk]:
    """Read a file, a frame, an iterable of either, or an iterable of rows."""
    if isinstance(rows, str | os.PathLike):
        yield from read_file(rows)
    elif isinstance(rows, pl.DataFrame | pl.LazyFrame):
        yield from read_frame(rows, SOURCE)
    elif isinstance(rows, pl.Series):
        yield from read_frame(rows.alias("loc").to_frame(), SOURCE)
    elif hasattr(rows, "itertuples"):  # pandas, which needs no pyarrow this way
        pandas: Any = rows
        yield from read_objects(
            pandas.astype(object).where(pandas.notna(), None).to_dict("records")
        )
    elif hasattr(rows, "__arrow_c_stream__"):
        yield from read_frame(pl.DataFrame(rows), SOURCE)
    elif not isinstance(rows, Iterable):
        raise SourceError(
            f"Cannot read rows from a {type(rows).__name__}. Give a path, a frame or an iterable."
        )
    elif isinstance(rows, Files) or (isinstance(rows, list | tuple) and all(map(_is_file, rows))):
        for path in rows:
            yield from read_file(path)
    else:
        items = iter(rows)
        for first in items:
            if isinstance(first, os.PathLike | pl.DataFrame | pl.LazyFrame):
                for item in chain([first], items):
                    yield from read_rows(item)
            else:
                yield from read_objects(chain([first], items))


def _is_file(item: object) -> bool:
    """In a list, a string is a URL unless it names a file that is really there."""
    if not isinstance(item, str) or not Path(item).suffix:
        return False
    return os.path.isfile(item)  # noqa: PTH113  # unlike Path's, it takes any text
