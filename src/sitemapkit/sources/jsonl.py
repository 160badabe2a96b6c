"""JSON Lines."""

import json
from collections.abc import Iterator
from functools import partial
from typing import IO

import polars as pl

from sitemapkit.core import table
from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import Chunk, pick_columns
from sitemapkit.sources.lines import decode, line_blocks


def read_jsonl(head: bytes, stream: IO[bytes], source: str) -> Iterator[Chunk]:
    """Read an object a line. A key may first appear on any line."""
    first = head.lstrip().partition(b"\n")[0]
    line = head.count(b"\n", 0, head.find(first)) + 1
    spellings = pick_columns(list(_object(decode(first, line, source), line, source)), source)
    for block, start in line_blocks(head, stream, 1, source):
        yield Chunk(source, partial(_parse, block, start, spellings, source))


def _parse(block: bytes, line: int, spellings: dict[str, str], source: str) -> pl.DataFrame:
    keys = {spellings.get(name, name): name for name in table.ENTRIES}
    keys = {
        key: name for key, name in keys.items() if name == "loc" or f'"{key}"'.encode() in block
    }
    try:
        lines = pl.Series([block]).cast(pl.String).str.split("\n").explode()
        numbers = (lines.str.strip_chars() != "").arg_true() + line
        if numbers.is_empty():
            return pl.DataFrame({"line": numbers}, {"line": pl.UInt32}).with_columns(loc=pl.lit(""))
        rows = pl.read_ndjson(
            block, schema={key: table.ENTRIES[name] for key, name in keys.items()}
        )
        return rows.rename(keys).rechunk().with_columns(line=numbers)
    except pl.exceptions.PolarsError as error:
        for number, text in enumerate(decode(block, line, source).split("\n"), line):
            if text.strip():
                _object(text, number, source)
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{source}: a value from line {line} on has the wrong type: {reason}"
        ) from error


def _object(text: str, line: int, source: str) -> dict[str, object]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        value = getattr(error, "msg", "nested too deep")
    if not isinstance(value, dict):
        raise SourceError(
            f"{source}:{line}: this line is not one JSON object ({str(value)[:60]}). "
            'Write each row on a line of its own, as {"loc": "https://…"}.'
        )
    return value
