"""Any Python iterable of URLs, mappings, tuples or objects."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import chain, groupby, islice, starmap
from operator import itemgetter
from typing import Any
from uuid import UUID

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.tables.chunk import CHUNK_ROWS, Chunk, Reading
from sitemapkit.tables.columns import SAMPLE_ROWS
from sitemapkit.tables.frames import as_text, filled_cells, numbered_chunks
from sitemapkit.tables.names import field_of
from sitemapkit.tables.nested import as_json, copied, is_nested

SOURCE = "<rows>"
_EXACT_SECONDS = 2**32  # up to here, a float keeps the microseconds
_UNCHANGING = frozenset({str, type(None), int, float, bool, date, datetime})


def read_objects(items: Iterable[object], reading: Reading) -> Iterator[Chunk]:
    """Draw the items a batch at a time, in the caller's thread, as a database cursor needs."""
    iterator, row = iter(items) if isinstance(items, list | tuple) else _as_yielded(items), 1
    while batch := list(islice(iterator, CHUNK_ROWS)):
        yield from chunks_of(_columns(batch), row, SOURCE, reading)
        row += len(batch)


def read_columns(given: Mapping[Any, Any], reading: Reading) -> Iterator[Chunk]:
    """Read a mapping from each column's name to its values."""
    if any(
        isinstance(x, str | bytes | Mapping) or not isinstance(x, Iterable) for x in given.values()
    ):
        raise SourceError(
            'A dict is read as columns, as in {"loc": ["/a", "/b"]}. Put a single row in a list; '
            "for a dict from URL to lastmod, pass its items()."
        )
    columns = [(str(name), list(values)) for name, values in given.items()]
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        raise SourceError(
            f"A dict is read as columns, but these have from {min(lengths):,} to "
            f"{max(lengths):,} values. Give each column a value or None for every URL."
        )
    for start in range(0, max(lengths, default=0), CHUNK_ROWS):
        part = [(name, values[start : start + CHUNK_ROWS]) for name, values in columns]
        yield from chunks_of(part, start + 1, SOURCE, reading)


def chunks_of(
    columns: Sequence[tuple[str, Sequence[Any]]], row: int, source: str, reading: Reading
) -> Iterator[Chunk]:
    """Turn named columns of Python values into chunks whose first row is number `row`."""
    samples = [filled_cells(values[:SAMPLE_ROWS]) for _, values in columns]
    picked = reading.columns.pick([name for name, _ in columns], samples, source)
    frame = pl.DataFrame(_field(name, columns[place][1]) for name, place in picked.items())
    return numbered_chunks(frame, row, source)


def _field(name: str, values: Sequence[Any]) -> pl.Series:
    if is_nested(name):
        values = as_json(values)
    elif name == "content_hash" and not {str, type(None)}.issuperset(map(type, values)):
        values = [x.bytes if isinstance(x, UUID) else x for x in values]
        values = [x.hex() if isinstance(x, bytes | bytearray | memoryview) else x for x in values]
    return text_column(name, values)


def _as_yielded(items: Iterable[object]) -> Iterator[object]:
    """Copy each row before the next is drawn: a generator may change and reuse it."""
    return chain.from_iterable(starmap(_copies, groupby(items, type)))


def _copies(kind: type, run: Iterator[Any]) -> Iterator[object]:
    is_plain = _UNCHANGING.issuperset
    if kind is str:
        return run
    if kind is tuple:
        return (row if is_plain(map(type, row)) else tuple(map(copied, row)) for row in run)
    rows = run if kind is dict else map(dict, map(_as_mapping, run))
    return (
        row.copy() if is_plain(map(type, row.values())) else {k: copied(x) for k, x in row.items()}
        for row in rows
    )


def _columns(items: list[Any]) -> list[tuple[str, Sequence[Any]]]:
    kinds = set(map(type, items))
    if kinds == {str}:
        return [("loc", items)]
    if kinds == {tuple} and len(lengths := set(map(len, items))) == 1 and lengths != {0}:
        return sorted(transposed(list(table.ENTRIES)[: lengths.pop()], items))
    rows = items if kinds == {dict} else list(map(_as_mapping, items))
    keys = sorted(key for key in set().union(*rows) if isinstance(key, str))
    return [(key, [row.get(key) for row in rows]) for key in keys]


def transposed(names: list[str], rows: Sequence[Any]) -> list[tuple[str, Sequence[Any]]]:
    """Return the named columns of rows. `zip(*rows)` is slower: it wakes the garbage collector."""
    return [(name, list(map(itemgetter(place), rows))) for place, name in enumerate(names)]


def _as_mapping(item: Any) -> Mapping[str, object]:
    if isinstance(item, Mapping):
        return item
    if any(map(field_of, getattr(item, "_fields", ()))):  # a named tuple, or SQLAlchemy's row
        return dict(zip(item._fields, item, strict=True))
    if hasattr(item, "loc"):
        names = (*table.ENTRIES, "language", "group", "content_hash")
        return {name: getattr(item, name) for name in names if hasattr(item, name)}
    if hasattr(item, "get_absolute_url"):  # a Django model
        return {"loc": item.get_absolute_url()}
    if hasattr(item, "keys"):
        return dict(item)
    if isinstance(item, Sequence) and not isinstance(item, str | bytes):
        return dict(zip(table.ENTRIES, item, strict=False))
    return {"loc": item if type(item) is str else as_text(item)}


def text_column(name: str, values: Sequence[Any]) -> pl.Series:
    """Return Python values as text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {datetime} and (moments := _in_one_offset(values)) is not None:
        return moments.alias(name)
    if kinds <= {date, datetime}:
        return pl.Series(name, [value and value.isoformat() for value in values], pl.String)
    if kinds <= {int, float}:
        return pl.Series(name, [None if x is None or x != x else str(x) for x in values], pl.String)
    if kinds == {str}:
        try:
            return pl.Series(name, values, pl.String)
        except (UnicodeError, TypeError):  # a lone surrogate
            pass
    return pl.Series(name, list(map(as_text, values)), pl.String)


def _in_one_offset(values: Sequence[datetime | None]) -> pl.Series | None:
    """Do what `isoformat` does, in half the time, if all the times have the same UTC offset."""
    given = list(filter(None, values))
    offset = given[0].utcoffset()
    sample = given[:: len(given) // 100 + 1]
    if offset is None or any(set(map(datetime.utcoffset, x)) != {offset} for x in (sample, given)):
        return None
    seconds = pl.Series(list(map(datetime.timestamp, given)), dtype=pl.Float64)
    if (seconds.abs() > _EXACT_SECONDS).any():
        return None
    micro = pl.first().floor().cast(pl.Int64) * 10**6 + (pl.first() % 1 * 1e6).round().cast(
        pl.Int64
    )
    local = (micro.cast(pl.Datetime("us")) + offset).dt.to_string("%Y-%m-%dT%H:%M:%S%.6f")
    zone = given[0].isoformat(timespec="seconds")[len("2000-01-01T00:00:00") :]
    texts = seconds.to_frame().select(local.str.strip_suffix(".000000") + zone).to_series()
    if len(given) == len(values):
        return texts
    return texts.clear(len(values)).scatter(pl.Series(list(map(bool, values))).arg_true(), texts)
