"""Signs that a text table has lost rows: a last row cut short, or a quote that swallowed rows."""

import csv
import re
from dataclasses import dataclass

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.tables.names import ABSOLUTE, PICTURE, is_url

# A program that dies while writing leaves a whole number of its buffers.
_BUFFER_BYTES = 4096
_ROWS_COMPARED = 50
_FEWEST_ROWS_COMPARED = 10
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_HALF_A_LETTER = re.compile(r"%[0-9A-F]{2}%[0-9A-F]?$|%[CD][0-9A-F]$")
_ORIGIN = re.compile(r"https?://[^/]+(?=/)")
_ENDING = re.compile(r"(?:/|\.[a-z]+)$")
AT_BUFFER_END = f"the source stops at a multiple of {_BUFFER_BYTES:,} bytes"


@dataclass(frozen=True)
class LastRow:
    """A last row with no line end. A whole one may show either sign, so one alone proves no cut."""

    cells: list[str]
    is_at_buffer_end: bool
    is_unlike_others: bool


def cut_short(place: str, sign: str) -> SourceError:
    """Return the error for a source whose last row is not whole."""
    return SourceError(
        f"{place}: the last row looks cut short: it has no line end, and {sign}. Export it again. "
        "If the row is whole, end it with a line break."
    )


def unfinished_row(block: bytes, size: int, separator: str, place: str) -> LastRow | None:
    """Return a last row that has no line end. Raise if it shows that it is cut.

    `block` is the end of the source, whose `size` is in bytes. A size of 0 is not judged.
    """
    *above, last = block.rsplit(b"\n", _ROWS_COMPARED + 1)[-_ROWS_COMPARED - 1 :]
    if not last.strip() or last.endswith(b"\r"):
        return None
    if last.endswith(b"\0"):
        raise cut_short(place, "the source ends in zero bytes")
    if last.count(b'"') % 2:  # the end of a cell of several lines, or an error for the parser
        return None
    cells = _cells(last, separator)
    rows = [_cells(line, separator) for line in above if line.strip() and not line.count(b'"') % 2]
    firsts = [row[0] for row in rows[1:]]
    if firsts and all(map(ABSOLUTE.match, firsts)) and not cells[0].lower().startswith(("h", "/")):
        return None  # a footer, such as a total
    origins = {found[0] for row in rows if (found := _ORIGIN.match(row[-1]))}
    is_in_origin = cells[-1] and any(origin[:-1].startswith(cells[-1]) for origin in origins)
    if is_in_origin or (_HALF_A_LETTER.search(cells[-1]) and is_url(cells[-1])):
        raise cut_short(place, f"{cells[-1]!r} is only the start of a URL")
    widths = [len(row) for row in rows]
    # In a table typed by hand, many rows may leave their last cells out.
    if rows and 10 * sum(width <= len(cells) for width in widths) < len(widths):
        raise cut_short(place, f"only {len(cells)} of {max(widths)} cells")
    dates = [row[-1] for row in rows[1:]]
    is_dated = dates and all(map(_DATE.match, dates)) and len(set(map(len, dates))) == 1
    if is_dated and _digits_as_zeros(dates[0][:-1]).startswith(_digits_as_zeros(cells[-1])):
        is_plain_day = _DATE.fullmatch(cells[-1]) or not cells[-1]
        if not is_plain_day or len(rows) == _ROWS_COMPARED:
            raise cut_short(place, f"its date, {cells[-1]!r}, is shorter than those above")
    row = LastRow(cells, size > 0 and size % _BUFFER_BYTES == 0, _is_unlike(cells, rows[1:]))
    if row.is_at_buffer_end and row.is_unlike_others:
        raise cut_short(place, f"it is unlike the rows above, and {AT_BUFFER_END}")
    return row


def refuse_swallowed_rows(
    rows: pl.DataFrame, separator: str, width: int, url_place: int, source: str
) -> None:
    """Raise for a row of several lines, most of which are rows in their own right.

    `rows` has the `text` of each such row and its first `line`.
    """
    mark = pl.escape_regex(separator)
    url = rf'"?((?:https?:/)?/[^"{mark}]*|[^\s"{mark}]+/[^\s"{mark}]*) *"?'
    after = mark if url_place < width - 1 else rf"(?:{mark}|\s*$)"
    before = rf'(?:(?:"[^"]*"|[^{mark}]*){mark}){{{url_place}}}'
    text = pl.col("text")
    found = text.str.extract(rf"^{before} *{url}{after}")
    has_url = ~found.str.contains(f"^{PICTURE.pattern}").fill_null(True)
    is_full = has_url & (text.str.count_matches(separator, literal=True) >= width - 1)
    lines = rows.with_columns(text.str.strip_chars_end().str.split("\n")).explode("text")
    counts = (
        lines.filter(text.str.strip_chars() != "")
        .with_columns(urls=has_url, full=is_full)
        .group_by("line")
        .agg(pl.col("urls", "full").sum(), lines=pl.len())
    )
    urls = pl.col("urls")
    swallowed = counts.filter((pl.col("full") >= 2) | (urls >= 5), 2 * urls > pl.col("lines"))
    for row in swallowed.sort("line").head(1).iter_rows(named=True):
        raise SourceError(
            f"{source}:{row['line']}: a quote opens here and closes {row['lines'] - 1:,} rows "
            "later, so their URLs would be lost. Delete the stray quote, or put its cell in "
            'quotes and write the quote as "".'
        )


def _is_unlike(cells: list[str], rows: list[list[str]]) -> bool:
    """Tell whether a row ends in a joining mark, is the shortest, or lacks the others' ending."""
    if cells[-1].endswith(tuple("-_.?=&")):
        return True
    if len(rows) < _FEWEST_ROWS_COMPARED:
        return False
    is_shortest = len("".join(cells)) < min(len("".join(row)) for row in rows)
    endings = set(map(_ending, rows))
    return is_shortest or ("" not in endings and _ending(cells) not in endings)


def _ending(row: list[str]) -> str:
    return "".join(_ENDING.findall(row[-1]))


def _cells(line: bytes, separator: str) -> list[str]:
    text = line.decode(errors="replace").replace("\r", "")
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _digits_as_zeros(text: str) -> str:
    return re.sub(r"\d", "0", text)
