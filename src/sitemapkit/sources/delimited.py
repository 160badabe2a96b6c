"""CSV, TSV and plain lists."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import Chunk, pick_columns
from sitemapkit.sources.lines import MAX_ROW_BYTES, after_last_line, decode, line_blocks

_SEPARATORS = "\t;,"
_NO_SEPARATOR = "\x1f"
_URL_FIRST = re.compile(r'(?i)\s*"?\s*(?:https?://|/)')
_OVERFLOW = "overflow"


@dataclass(frozen=True)
class Shape:
    """`columns` maps each column of the entries table to its place among `width` cells."""

    separator: str
    width: int
    columns: dict[str, int]


_PLAIN_LIST = Shape(_NO_SEPARATOR, 1, {"loc": 0})


def read_delimited(head: bytes, stream: IO[bytes], source: str) -> Iterator[Chunk]:
    """Read a table with a header, or a list with one URL a line."""
    first = re.match(rb"(?:[ \t,;\r]*\n)*([^\n]*)\n?", head)
    assert first
    line = 1 + head.count(b"\n", 0, first.start(1))
    shape = _header(decode(first[1], line, source), head, source)
    if shape:
        head, line = head[first.end() :], line + 1
    shape = shape or _PLAIN_LIST
    for block, start in line_blocks(head, stream, line, source, partial(_after_last_row, shape)):
        yield Chunk(source, partial(_parse, block, start, shape, source))


def _header(text: str, head: bytes, source: str) -> Shape | None:
    """Return None if the first line is no header, and the file a plain list."""
    if "\r" in text.rstrip("\r"):
        raise SourceError(f"{source}: its lines end in a bare CR. Save it as plain CSV or text.")
    separator = max(_SEPARATORS, key=text.count)
    names = next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True), [])
    if _URL_FIRST.match(text):
        # A comma may be part of a URL, but a date after it is a second cell.
        if re.search(rb'\t\S|[,;]"?\s*\d{4}-\d\d?-\d', head[:10_000]):
            raise SourceError(
                f"{source} has several columns but no header. Add a first line such as loc,lastmod."
            )
        return None
    if len(names) <= 1:
        return _PLAIN_LIST if text.strip(' "\r').lower() == "loc" else None
    picked = pick_columns(names, source)
    return Shape(
        separator, len(names), {column: names.index(name) for column, name in picked.items()}
    )


def _after_last_row(shape: Shape, data: bytes) -> int:
    """Return where the last whole row ends: a quoted cell may hold line breaks."""
    end = after_last_line(data)
    if shape.width == 1 or b'"' not in data:
        return end
    if _is_regular(data[:end], shape):
        return end
    separator = re.escape(shape.separator).encode()
    cell = rb'(?:"(?:[^"]++|"")*+"[^%b\n]*+|(?!")[^%b\n]*+)' % (separator, separator)
    rows = re.match(rb"(?:%b(?:%b%b)*+\n)*+" % (cell, separator, cell), data)
    return rows.end() if rows else 0


def _is_regular(block: bytes, shape: Shape) -> bool:
    """Tell whether every quote is where RFC 4180 puts it, with no line break inside."""
    separator = pl.escape_regex(shape.separator)
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"{separator}\n]*)'
    row = rf"{cell}(?:{separator}{cell})*\r?"
    try:
        return bool(
            pl.Series([block]).cast(pl.String).str.contains(rf"\A(?:{row}\n)*{row}\z").item()
        )
    except pl.exceptions.PolarsError:  # not UTF-8, which parsing will report
        return False


def _parse(block: bytes, line: int, shape: Shape, source: str) -> pl.DataFrame:
    try:
        if shape.width == 1:
            cells = _single_cells(block, line)
        elif b'"' not in block or _is_regular(block, shape):
            cells = _regular_cells(block, line, shape)
        else:
            cells = _irregular_cells(decode(block, line, source), line, shape, source)
    except pl.exceptions.PolarsError as error:
        decode(block, line, source)
        reason = str(error).partition("\n")[0]
        raise SourceError(f"{source}: cannot read the rows from line {line}: {reason}") from error

    picked = {column: pl.col(str(place)) for column, place in shape.columns.items()}
    if _OVERFLOW in cells.columns and cells[_OVERFLOW].null_count() < cells.height:
        ragged = (
            pl.col(_OVERFLOW).str.strip_chars().ne_missing("") & pl.col(_OVERFLOW).is_not_null()
        )
        whole = pl.concat_str(pl.exclude("line"), separator=shape.separator, ignore_nulls=True)
        picked |= {"loc": pl.when(ragged).then(whole).otherwise(picked["loc"]), "ragged": ragged}
    loc = cells[str(shape.columns["loc"])]
    if loc.has_nulls() or (loc < "!").any():  # perhaps an empty row
        cells = cells.filter(pl.any_horizontal(pl.exclude("line").str.strip_chars() != ""))
    return cells.select("line", **picked)


def _single_cells(block: bytes, line: int) -> pl.DataFrame:
    """Each line is one cell, whatever commas it holds."""
    text = pl.Series("0", [block]).cast(pl.String)
    cells = text.str.split("\n").explode().str.strip_chars().to_frame().with_row_index("line", line)
    if b'"' not in block:
        return cells
    cell = pl.col("0")
    inner = (
        cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    )
    return cells.with_columns(pl.when(cell.str.contains('^".*"$')).then(inner).otherwise(cell))


def _regular_cells(block: bytes, line: int, shape: Shape) -> pl.DataFrame:
    return (
        pl.read_csv(
            b"\n" + block if block.startswith((b"x", b"(")) else block,  # or it looks packed
            has_header=False,
            separator=shape.separator,
            quote_char='"' if b'"' in block else None,
            schema=_schema(shape),
            truncate_ragged_lines=True,
            missing_columns="insert",
            extra_columns="ignore",
            raise_if_empty=False,
        )
        .rechunk()
        .with_row_index("line", line - block.startswith((b"x", b"(")))
    )


def _irregular_cells(text: str, line: int, shape: Shape, source: str) -> pl.DataFrame:
    """Polars can lose rows to a stray quote, so the standard library reads such a block."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    lines = io.StringIO(text, newline="\n")
    reader = csv.reader(lines, delimiter=shape.separator, skipinitialspace=True, strict=True)
    rows, starts, padding = [], [line], [""] * shape.width
    try:
        for row in reader:
            rows.append([*(row + padding)[: shape.width], "".join(row[shape.width :])])
            starts.append(line + reader.line_num)
    except csv.Error as error:
        raise SourceError(
            f"{source}:{starts[-1]}: a quote is not closed where its cell ends ({error}). "
            'Close it, and write a quote inside a cell as "".'
        ) from error
    return pl.DataFrame(rows, _schema(shape), orient="row").with_columns(
        line=pl.Series(starts[:-1], dtype=pl.UInt32)
    )


def _schema(shape: Shape) -> pl.Schema:
    return pl.Schema(dict.fromkeys((*map(str, range(shape.width)), _OVERFLOW), pl.String))
