"""Any Python iterable of URLs, mappings, tuples or objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from sitemapkit.core import table
from sitemapkit.sources.chunk import CHUNK_ROWS, Chunk, as_entries, pick_columns

SOURCE = "<rows>"


def read_objects(items: Iterable[object]) -> Iterator[Chunk]:
    """Draw the items a batch at a time, in the caller's thread, as a database cursor needs."""
    iterator, row = iter(items), 1
    while batch := list(islice(iterator, CHUNK_ROWS)):
        # At once, since a generator may change and reuse what it has yielded.
        yield Chunk(SOURCE, partial(as_entries, _frame(batch), row, SOURCE))
        row += len(batch)


def _frame(items: list[Any]) -> pl.DataFrame:
    kinds = set(map(type, items))
    if kinds == {str}:
        return _texts("loc", items).to_frame()
    rows = items if kinds == {dict} else list(map(_as_mapping, items))
    keys = sorted(key for key in set().union(*rows) if isinstance(key, str))
    return pl.DataFrame(
        _texts(column, [row.get(key) for row in rows])
        for column, key in pick_columns(keys, SOURCE).items()
        if column not in table.EXTENSIONS
    )


def _as_mapping(item: Any) -> Mapping[str, object]:
    if isinstance(item, Mapping):
        return item
    if hasattr(item, "loc"):
        return {name: getattr(item, name) for name in table.ENTRIES if hasattr(item, name)}
    if hasattr(item, "keys"):
        return dict(item)
    if isinstance(item, Sequence) and not isinstance(item, str | bytes):
        return dict(zip(table.ENTRIES, item, strict=False))
    return {"loc": item}


def _texts(name: str, values: list[Any]) -> pl.Series:
    if set(map(type, values)) <= {str, type(None)}:
        try:
            return pl.Series(name, values, pl.String)
        except (UnicodeError, TypeError):  # a lone surrogate
            pass
    return pl.Series(name, list(map(_text, values)), pl.String)


def _text(value: object) -> str | None:
    """Keep each time's own zone, or lack of one: a typed column would force one on all."""
    if value is None or value != value:
        return None
    if isinstance(value, date):
        return value.isoformat()
    data = value if isinstance(value, bytes) else str(value).encode(errors="surrogatepass")
    return data.decode(errors="replace")
