"""CSV, TSV and plain lists."""

import codecs
import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import patch
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import SAMPLE_ROWS, refuse_too_wide
from sitemapkit.tables.damage import refuse_swallowed_rows, unfinished_row
from sitemapkit.tables.errors import NoHeaderError
from sitemapkit.tables.header import Header, find_header
from sitemapkit.tables.lines import (
    MAX_CELLS,
    MAX_ROW_BYTES,
    Readable,
    after_last_line,
    decode,
    line_blocks,
)
from sitemapkit.tables.names import ABSOLUTE, CONTENT, is_url, mostly

SEPARATORS = "\t;,|"
_NO_SEPARATOR = "\x1f"
_SAMPLE_BYTES = 1 << 20
_DATE_CELL = re.compile(r'[,; ]"?\s{0,9}\d{4}-\d\d?-\d\d?(?:[T ][^,;]*)?"?(?:[,;]|$)')
_OVERFLOW = "overflow"
_TAIL = 1 << 15
_LARGEST_SCALE = 1.9


@dataclass(frozen=True)
class Shape:
    """`columns` maps each field to its place among `width` cells."""

    separator: str
    width: int
    columns: dict[str, int]


def read_delimited(head: bytes, stream: Readable, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read a table, or a list with one URL a line."""
    while head.count(b"\n", 0, _SAMPLE_BYTES) <= SAMPLE_ROWS and len(head) < _SAMPLE_BYTES:
        if not (more := stream.read(_SAMPLE_BYTES)):
            break
        head += more
    sample = head[:_SAMPLE_BYTES]
    sample = sample[: after_last_line(sample)] if len(head) >= _SAMPLE_BYTES else sample
    lines = decode(sample, 1, source).split("\n", 5 * SAMPLE_ROWS)[: 5 * SAMPLE_ROWS]
    separator, header, skipped = _layout(lines, source, reading)
    picked = reading.columns.pick(header.names, header.samples, source, header.above)
    shape = Shape(separator, len(header.names), picked)
    if any(line.count('"') % 2 for line in lines[:skipped]):  # the header can swallow rows too
        above = pl.DataFrame({"line": 1, "text": "\n".join(lines[:skipped])})
        refuse_swallowed_rows(above, separator, shape.width, picked["loc"], source)
    body = b"".join(head.split(b"\n", skipped)[skipped:])
    size = len(head) - len(body)  # a pipe cannot tell how much of it has been read
    cut = partial(_after_last_row, shape)
    for block, start in line_blocks(body, stream, skipped + 1, source, cut, _scale(sample)):
        size += len(block)
        if not block.endswith(b"\n"):
            place = source + ":" + str(start + block.count(b"\n"))
            names = lines[skipped - 1].encode() + b"\n" if start == skipped + 1 > 1 else b""
            # Search Console ends none of its tables with a line break, so there size is no sign.
            size = size if reading.columns.needs_urls else 0
            last = unfinished_row(names + block[-_SAMPLE_BYTES:], size, separator, place)
            if last and len(last.cells) == picked["loc"] + 1:
                reading.unfinished[place] = last
        yield Chunk(source, partial(parse_block, block, start, shape, source))


def _scale(sample: bytes) -> float:
    """Each block has a fixed cost, so make it large, unless encoding will make it larger."""
    letters = len(sample) - len(sample.decode("ascii", "ignore"))
    return _LARGEST_SCALE * (len(sample) + 1) / (len(sample) + 1 + 1.5 * letters)


def _layout(lines: list[str], source: str, reading: Reading) -> tuple[str, Header, int]:
    """Return the separator, the header, and how many lines stand above the data."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))

    def attempt(separator: str) -> tuple[str, Header, int]:
        texts = (line.replace("\r", "") + "\n" for line in lines)
        reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
        rows, starts = [], [0]
        for row in islice(reader, SAMPLE_ROWS):
            refuse_too_wide(len(row), f"{source}:{starts[-1] + 1}")
            rows.append([cell.strip() for cell in row])
            starts.append(reader.line_num)
        header = find_header(rows, reading.columns, is_sheet=".csv" in source.lower())
        return separator, header, starts[header.start]

    whole = attempt(_NO_SEPARATOR)
    used = [each for each in SEPARATORS if any(each in line for line in lines)]
    tables = [each for each in map(attempt, used) if len(each[1].names) > 1]
    tables.sort(key=lambda each: -len(each[1].names))
    for table in tables:
        if table[1].is_named:
            return table
    if whole[1].is_named:
        return whole
    filled = [line.strip() for line in lines[:SAMPLE_ROWS] if line.strip()]
    for table in tables:
        if _is_table(*table[:2], filled):
            return table
    if tables and not reading.columns.needs_urls:  # the caller wants more than a list
        return tables[0]
    # A comma may be part of a URL, so nothing is cut off one on a guess.
    usual = any(2 * sum(each in line for line in filled) > len(filled) for each, _, _ in tables)
    if (usual and ".csv" in source.lower()) or any(map(_DATE_CELL.search, filter(is_url, filled))):
        raise NoHeaderError(
            f"{source} has no header, so what follows a comma, a semicolon or a space may be a "
            "cell or a part of the URL.",
            remedy="Add a first line: loc alone if each line is one URL, else such as loc,lastmod.",
        )
    return whole


def _is_table(separator: str, header: Header, lines: list[str]) -> bool:
    """Tell whether a character is the separator, in a file with no header that we know."""
    first, *others = header.samples
    separated = [line for line in lines if separator in line]
    if separator == "\t":
        return bool(separated)
    if 2 * len(separated) < len(lines):
        return False
    if not mostly(first):
        return any(map(mostly, others)) or not mostly(lines)
    if any(mostly(cells, form) for cells in others for form in (*CONTENT.values(), ABSOLUTE)):
        return True
    # Any cell will do, if every row has it and there is a header, a quote or a space to show it.
    shown = (
        not is_url(x) or x[-1] == separator or " " in x.partition(separator)[2] for x in separated
    )
    return not any(is_url(line) and separator not in line for line in lines) and any(shown)


def _after_last_row(shape: Shape, data: bytes) -> int:
    """Return where the last whole row ends: a quoted cell may hold line breaks."""
    if shape.width == 1 or (last := data.rfind(b'"')) < 0:
        return after_last_line(data)
    separator = re.escape(shape.separator).encode()
    plain = rb"[^%b\n]*+" % separator
    cell = rb'(?: *+"(?:[^"]++|"")*+"|(?! *+"))' + plain
    row_end = rb"(?:%b%b)*+\n" % (separator, cell)
    rows = rb"(?:%b%b)*+" % (cell, row_end)
    # No cell is open after a lone quote that follows text, so the rows can be counted from one.
    closing = re.compile(rb'"(?<=[^ "%b\n]")(?!")' % separator).search(data, max(last - _TAIL, 0))
    found = closing and re.compile(plain + row_end + rows).match(data, closing.end())
    found = found or re.match(rows, data)
    return found.end() if found else 0


def _regular_row(shape: Shape, forbidden: str = "") -> str:
    """Match a row in which every quote is where RFC 4180 puts it, and no cell has `forbidden`."""
    separator = pl.escape_regex(shape.separator)
    cell = rf'(?:"(?:[^"{forbidden}]|"")*"|[^"{separator}\n]*)'
    return rf"{cell}(?:{separator}{cell})*\r?"


def parse_block(block: bytes, line: int, shape: Shape, source: str) -> pl.DataFrame:
    """Return the picked cells of whole rows that start at `line`, as a chunk loads them."""
    if len(block) * shape.width > MAX_CELLS < block.count(b"\n") * shape.width:
        raise SourceError(
            f"{source}:{line}: the rows from here on span more than {MAX_CELLS:,} cells, empty "
            "ones included.",
            remedy="Delete the columns that are not needed.",
        )
    try:
        if shape.width == 1:
            cells = _single_cells(block, line)
        elif b'"' in block:
            cells = _quoted_cells(block, line, shape, source)
        else:
            cells = _regular_cells(block, shape).with_row_index("line", line)
    except pl.exceptions.PolarsError as error:
        decode(block, line, source)
        reason = str(error).partition("\n")[0]
        raise SourceError(f"{source}: cannot read the rows from line {line}: {reason}") from error

    picked = {column: pl.col(str(place)) for column, place in shape.columns.items()}
    if _OVERFLOW in cells.columns and cells[_OVERFLOW].null_count() < cells.height:
        ragged = pl.col(_OVERFLOW).str.strip_chars().fill_null("") != ""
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
    inner = cell.str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return cells.with_columns(pl.when(cell.str.contains('^".*"$')).then(inner).otherwise(cell))


def _regular_cells(block: bytes, shape: Shape) -> pl.DataFrame:
    # Polars would try to decompress a block that starts with one of these bytes.
    looks_compressed = block.startswith((b"x", b"(", b"\x1f", codecs.BOM_UTF8))
    return pl.read_csv(
        b"\n" + block if looks_compressed else block,
        has_header=False,
        separator=shape.separator,
        quote_char='"' if b'"' in block else None,
        schema=_schema(shape),
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
        raise_if_empty=False,
    )[int(looks_compressed) :].rechunk()


def _quoted_cells(block: bytes, line: int, shape: Shape, source: str) -> pl.DataFrame:
    """Polars can lose rows to a stray quote, so the standard library reads a row that has one."""
    block += b"\n" * (not block.endswith(b"\n"))
    text = pl.Series([block]).cast(pl.String)
    if text.str.contains(r"\A(?:" + _regular_row(shape, r"\n") + r"\n)*\z").item():
        return _regular_cells(block, shape).with_row_index("line", line)

    separator = pl.escape_regex(shape.separator)
    cell = rf'(?: *"(?:[^"]|"")*")?[^{separator}\n]*'
    rows = text.str.extract_all(rf"{cell}(?:{separator}{cell})*\n").explode()
    breaks = rows.str.count_matches("\n", literal=True)
    lines = (breaks.cum_sum() - breaks + line).alias("line")
    multiline = pl.DataFrame({"line": lines, "text": rows}).filter(breaks > 1)
    refuse_swallowed_rows(multiline, shape.separator, shape.width, shape.columns["loc"], source)
    odd = rows.str.contains('"', literal=True)
    odd = patch(odd, odd, lambda _: ~rows.filter(odd).str.contains(rf"^{_regular_row(shape)}\n$"))
    emptied = rows.set(odd, "\n").str.join("").cast(pl.Binary).item()
    cells = _regular_cells(emptied, shape)
    others = _irregular_cells(rows.filter(odd), lines.filter(odd), shape, source)
    places = odd.arg_true()
    return pl.DataFrame([lines, *(x.scatter(places, others[x.name]) for x in cells)])


def _irregular_cells(rows: pl.Series, lines: pl.Series, shape: Shape, source: str) -> pl.DataFrame:
    # Tools that quote nothing write cells such as: "Daisy" Ltd
    mark = pl.escape_regex(shape.separator)
    starts_quoted = rf'(^|{mark})"([^"{mark}\n]+)"( +[^"{mark}\s][^"{mark}\r\n]*)({mark}|\r?\n$)'
    rows = rows.str.replace_all(starts_quoted, '$1"""$2""$3"$4')
    reader = csv.reader(rows, delimiter=shape.separator, skipinitialspace=True, strict=True)
    cells: list[list[str]] = []
    padding = [""] * shape.width
    try:
        for row in reader:
            cells.append([*(row + padding)[: shape.width], "".join(row[shape.width :])])
    except csv.Error as error:
        raise SourceError(
            f"{source}:{lines[len(cells)]}: a quote is not closed where its cell ends ({error}).",
            remedy='Close it, and write a quote inside a cell as "".',
        ) from error
    return pl.DataFrame(cells, _schema(shape), orient="row")


def _schema(shape: Shape) -> pl.Schema:
    return pl.Schema(dict.fromkeys((*map(str, range(shape.width)), _OVERFLOW), pl.String))
