"""Detects what kind of source the caller gave, and reads it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl

from sitemapkit.build.sources.trees import read_tree
from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import SourceError
from sitemapkit.storage.addresses import is_stored
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.databases import is_database_url
from sitemapkit.tables.django import is_django, read_django
from sitemapkit.tables.files import read_file
from sitemapkit.tables.frames import read_frame
from sitemapkit.tables.objects import SOURCE, read_columns, read_objects
from sitemapkit.tables.parameters import FEED_TRACKING, ParameterStripper
from sitemapkit.tables.streams import STDIN, source_name

Rows = Address | pl.DataFrame | pl.LazyFrame | Iterable[Any]

_ITEMS_LOOKED_AT = 100
_TABLE_NAME = re.compile(
    r"(?i)[^?#]*\.(?:[ct]sv|txt|json|jsonl|ndjson|parquet|xlsx?|ods|xml|yml|gz|bz2|xz|zip)$"
)


class Files(tuple[str, ...]):
    """Strings that are certainly names of sources, and not rows."""


def read_rows(rows: Rows, reading: Reading) -> Iterator[Chunk]:
    """Read a place, a frame, an iterable of either, or an iterable of rows."""
    if is_django(rows):
        yield from read_django(rows, reading)
    elif isinstance(rows, str | os.PathLike):
        place = os.fspath(rows)
        # An address may have a password, or a key in its query.
        name = re.sub(r"(?<=//)[^/]*@|[?#].*", "", place) if is_live(place) else source_name(place)
        for chunk in reading.watched(name, _read_place(place, name, reading)):
            is_feed = chunk.source in reading.columns.feeds
            yield chunk.then(ParameterStripper(FEED_TRACKING)) if is_feed else chunk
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
    elif isinstance(rows, Files):
        for place in rows:
            yield from read_rows(place, reading)
    else:
        yield from _read_items(rows, reading)


def _read_items(rows: Iterable[Any], reading: Reading) -> Iterator[Chunk]:
    """Read an iterable of sources, or of rows."""
    items, first = iter(rows), []
    for item in islice(items, _ITEMS_LOOKED_AT):
        first.append(item)
        if not isinstance(item, str):  # a generator may change this row when it makes the next
            break
    is_list = isinstance(rows, list | tuple)
    if _are_sources(first):
        for number, item in enumerate(chain(first, items), 1):
            chunks = read_rows(item, reading)
            # A stream of batches may well have an empty one. A list of frames is a list of sources.
            is_watched = is_list and not (isinstance(item, str | os.PathLike) or is_django(item))
            yield from reading.watched(f"frame {number}", chunks) if is_watched else chunks
    else:
        yield from read_objects(rows if is_list else chain(first, items), reading)


def _read_place(place: str, name: str, reading: Reading) -> Iterator[Chunk]:
    """Read a web address, a bucket, a static site's folder, a tree's folder or a file."""
    if is_live(place):
        from sitemapkit.build.sources.remote import read_address

        return read_address(place, name, reading)
    if is_stored(place):
        return read_tree(place, reading)
    if is_database_url(place):  # never quoted: it may hold a password
        raise SourceError("A database needs a query: --sql 'SELECT url FROM pages'.")
    reading.places.append(place)
    if place == STDIN or not Path(place).is_dir():
        return read_file(place, reading, partial(read_tree, place, reading))

    from sitemapkit.build.sources.sites import is_site, read_site

    return (read_site if is_site(Path(place)) else read_tree)(place, reading)


def _are_sources(items: list[Any]) -> bool:
    """Tell the names of files from the paths of pages, even if some of the files are missing."""
    if any(isinstance(item, os.PathLike | pl.DataFrame | pl.LazyFrame) for item in items):
        return True
    if any(not isinstance(item, str) and is_django(item) for item in items):
        return True
    if not all(isinstance(item, str) for item in items):
        return False
    exists = os.path.isfile  # unlike Path's, it takes any text
    tables = [item for item in items if _TABLE_NAME.match(item) and not is_live(item)]
    return len(tables) == len(items) or any(map(exists, tables)) or all(map(exists, items))
