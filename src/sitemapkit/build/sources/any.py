"""Tells what kind of source the caller gave."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from sitemapkit.build.sources.trees import read_tree
from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.storage.addresses import is_stored
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.databases import is_database_url
from sitemapkit.tables.files import STDIN, read_file
from sitemapkit.tables.frames import read_frame
from sitemapkit.tables.objects import SOURCE, read_columns, read_objects

Rows = Address | pl.DataFrame | pl.LazyFrame | Iterable[Any]


class Files(tuple[str, ...]):
    """Strings that are certainly names of sources, and not rows."""


def read_rows(rows: Rows, reading: Reading) -> Iterator[Chunk]:
    """Read a place, a frame, an iterable of either, or an iterable of rows."""
    if isinstance(rows, str | os.PathLike):
        yield from _read_place(os.fspath(rows), reading)
    elif isinstance(rows, pl.DataFrame | pl.LazyFrame):
        yield from read_frame(rows, SOURCE, reading)
    elif isinstance(rows, pl.Series):
        yield from read_frame(rows.alias("loc").to_frame(), SOURCE, reading)
    elif isinstance(rows, Mapping):
        yield from read_columns(rows, reading)
    elif hasattr(rows, "notna"):  # pandas, which needs no pyarrow this way
        pandas: Any = rows
        pandas = pandas.astype(object).where(pandas.notna(), None)
        is_frame = hasattr(pandas, "itertuples")
        yield from read_objects(pandas.to_dict("records") if is_frame else list(pandas), reading)
    elif hasattr(rows, "__arrow_c_stream__"):
        yield from read_frame(pl.DataFrame(rows), SOURCE, reading)
    elif not isinstance(rows, Iterable):
        raise SourceError(
            f"Cannot read rows from a {type(rows).__name__}. Give a path, a frame or an iterable."
        )
    elif isinstance(rows, Files) or (isinstance(rows, list | tuple) and all(map(_is_file, rows))):
        for path in rows:
            yield from _read_place(os.fspath(path), reading)
    else:
        items = iter(rows)
        for first in items:
            if isinstance(first, os.PathLike | pl.DataFrame | pl.LazyFrame):
                for item in chain([first], items):
                    yield from read_rows(item, reading)
            else:
                yield from read_objects(chain([first], items), reading)


def _read_place(place: str, reading: Reading) -> Iterator[Chunk]:
    """Read a live or stored tree, a static site's folder, a tree's folder or a file."""
    if is_live(place) or is_stored(place):
        return read_tree(place, reading)
    if is_database_url(place):  # never quoted: it may hold a password
        raise SourceError("A database needs a query: --sql 'SELECT url FROM pages'.")
    reading.places.append(place)
    if place == STDIN or not Path(place).is_dir():
        return read_file(place, reading)

    from sitemapkit.build.sources.sites import is_site, read_site

    return (read_site if is_site(Path(place)) else read_tree)(place, reading)


def _is_file(item: object) -> bool:
    """In a list, a string is a URL unless it names a file that is really there."""
    if not isinstance(item, str) or not Path(item).suffix:
        return False
    return os.path.isfile(item)  # noqa: PTH113  # unlike Path's, it takes any text
