"""Measures a zip or a workbook before it is read: the reader makes room for every cell spanned."""

import io
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import IO, Any

import polars as pl
from lxml import etree

from sitemapkit.core.errors import SourceError
from sitemapkit.core.parallel import ordered_map
from sitemapkit.tables.columns import MAX_COLUMNS
from sitemapkit.tables.lines import MAX_CELLS

MAX_MEMBERS = 10_000
ZIP_FAILURES = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)
_BLOCK_BYTES = 4 << 20

_OPEN = r"<(?:[\w.-]+:)?"  # any prefix
_PLACE = r"""\sr\s*=\s*["']"""
# Most sheets end before column AA, and start each tag with its place, as Excel does.
# Each bound on its width or height comes with what a place beyond that looks like.
_WIDER = {0: ".", 4: "[E-Z]", 26: ""}
_TALLER = {10**4: ".[0-9]{5}", 1_100_000: ".(?:1[1-9]|[2-9][0-9])[0-9]{5}", 10**7: ""}
_UNUSUAL = r'[<:]c(?:[\t\r\n>]| [^r]| r[^=]| r=[^"]| r="(?:[^A-Z]|.[^0-9]|.[0-9]{8}))'


def members(archive: zipfile.ZipFile, source: str) -> list[zipfile.ZipInfo]:
    """Return the files in a zip, none of which `zipfile` will read past its stated size."""
    found = archive.infolist()
    if len(found) > MAX_MEMBERS:
        raise SourceError(f"{source} holds more than {MAX_MEMBERS:,} files. Give them in parts.")
    if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in found):
        raise SourceError(f"{source} is packed in an unusual way. Unpack it, or zip it again.")
    return found


def is_oversize(data: bytes, source: str, most_bytes: int) -> bool:
    """Tell whether a workbook spans too many cells, or holds more than `most_bytes` unpacked."""
    if len(data) > most_bytes or not data.startswith(b"PK"):
        return len(data) > most_bytes
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = members(archive, source)
        if sum(part.file_size for part in parts) > most_bytes:
            return True
        # Reading a member to its end also proves that its stated size is true.
        found = list(ordered_map(partial(_extent, archive), parts))
        size = sum(each.size for each in found)
        if (most := sum(each.cells for each in found)) > MAX_CELLS:
            most = sum(
                _spanned(archive.open(part)) if each.is_bound else each.cells
                for part, each in zip(parts, found, strict=True)
            )
        shared = next((each.shared for each in found if each.shared is not None), pl.Series([0]))
        # Each cell gets its own copy of a shared string. Only long ones are worth adding up.
        if MAX_CELLS >= most > 4 * most_bytes / max([1, *shared.top_k(1)]):
            size += sum(_copied_size(archive.open(part), shared) for part in parts)
        return most > MAX_CELLS or size > most_bytes


@dataclass(frozen=True)
class _Extent:
    """`cells` may be only a bound. `shared` has the size of each shared string."""

    cells: float = 0
    size: float = 0
    is_bound: bool = False
    shared: pl.Series | None = None


def _extent(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> _Extent:
    if part.filename == "content.xml":
        _require_well_formed(archive.open(part))  # or the reader may never return
        return _Extent(*_ods_extent(archive.open(part)))
    if part.filename.lower().endswith("sharedstrings.xml"):
        return _Extent(shared=_shared_sizes(archive.open(part)))
    bound = _narrow_bound(archive.open(part))
    if bound is None:
        return _Extent(_spanned(archive.open(part)))
    return _Extent(bound, is_bound=bound > 0)


def _require_well_formed(xml: IO[bytes]) -> None:
    nothing_kept: Any = SimpleNamespace(close=lambda: None)
    with xml:
        etree.parse(xml, etree.XMLParser(target=nothing_kept, resolve_entities=False))


def _blocks(xml: IO[bytes]) -> Iterator[pl.Series]:
    """Yield the text, cut between tags."""
    rest = b""
    with xml:
        while block := xml.read(_BLOCK_BYTES):
            whole, mark, after = block.rpartition(b"</")
            yield pl.Series("tag", [(rest + (whole if mark else after)).decode(errors="ignore")])
            rest = mark and mark + after
    yield pl.Series("tag", [rest.decode(errors="ignore")])


def _narrow_bound(sheet: IO[bytes]) -> int | None:
    """Return no less than the cells that a usual sheet spans. A count takes longer."""
    widths, heights = list(_WIDER), list(_TALLER)
    for block in _blocks(sheet):
        if block.str.contains(_UNUSUAL).item():
            return None
        for bounds, beyond in ((widths, _WIDER), (heights, _TALLER)):
            while len(bounds) > 1 and block.str.contains(f'c r="{beyond[bounds[0]]}').item():
                del bounds[0]
    return widths[0] * heights[0]


def _spanned(sheet: IO[bytes]) -> float:
    """A row or a cell that does not give its place follows the one before."""
    width = height = x = y = 0
    for block in _blocks(sheet):
        tags = block.str.extract_all(rf"{_OPEN}(?:row|c)(?:\s[^>]*)?>").explode().drop_nulls()
        if tags.is_empty():
            continue
        place = tags.str.extract(f"{_PLACE}([A-Za-z]{{0,9}}[0-9]{{1,12}})").str.to_uppercase()
        letters = place.str.strip_chars_end("0123456789")
        numbers = {
            each: sum((ord(c) - 64) * 26**n for n, c in enumerate(each[::-1]))
            for each in letters.drop_nulls().unique()
        }
        is_row = tags.str.contains(f"^{_OPEN}row\\b")
        columns = letters.replace_strict(numbers, default=None, return_dtype=pl.Int64)
        rows = place.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Int64)
        xs, ys = _counted_on(columns.set(is_row, 0), ~is_row, x), _counted_on(rows, is_row, y)
        filled = ~is_row & ~tags.str.ends_with("/>")  # a format alone takes no room
        width = max([width, *xs.filter(filled).top_k(1)])
        height = max([height, *ys.filter(filled).top_k(1)])
        x, y = xs[-1], ys[-1]
    return width * height if width <= MAX_COLUMNS else math.inf


def _counted_on(given: pl.Series, steps: pl.Series, start: int) -> pl.Series:
    count = steps.cum_sum()
    return (given - count).fill_null(strategy="forward").fill_null(start) + count


def _shared_sizes(strings: IO[bytes]) -> pl.Series:
    sizes, unfinished = [], 0
    for block in _blocks(strings):
        found = block.str.split("si>").explode().str.len_bytes().cast(pl.Int64)
        found[0] += unfinished
        sizes.append(found.head(-1))
        unfinished = found[-1]
    # Both of a string's tags end in "si>", so every second piece is a string.
    return pl.concat(sizes).gather_every(2, 1)


def _copied_size(sheet: IO[bytes], shared: pl.Series) -> float:
    size = 0.0
    for block in _blocks(sheet):
        cells = block.str.extract_all(rf"""t=["']s["'][^>]*>\s*{_OPEN}v>[0-9]{{1,9}}""").explode()
        numbers = cells.str.extract("[0-9]+$", 0).cast(pl.Int64)
        size += float(shared.gather(numbers.filter(numbers < len(shared))).sum())
    return size


def _ods_extent(content: IO[bytes]) -> tuple[float, float]:
    """Return the cells that the sheets span and their bytes, once every repeat is spelt out."""
    tag, found = pl.col("tag"), []
    for block in _blocks(content):
        tags = block.str.split("<table:").explode()
        repeats = tag.str.extract("^[^>]*-repeated=.([0-9]{1,30})").cast(pl.Float64).fill_null(1)
        found.append(
            tags.to_frame().select(
                sheet=tag.str.starts_with("table "),
                rows=tag.str.contains(r"^table-row\b[^s-]") * repeats,
                columns=tag.str.contains("^(?:covered-)?table-cell") * repeats,
                size=tag.str.contains("value-type=|<text:p") * tag.str.len_bytes(),
            )
        )
    rows, columns, sheet = pl.col("rows"), pl.col("columns"), pl.col("sheet").cum_sum()
    cells = pl.concat(found).select(
        sheet,
        y=rows.cum_sum().over(sheet),
        x=columns.cum_sum().over((rows > 0).cum_sum()),
        size=pl.col("size") * columns * rows.replace(0, None).forward_fill(),
    )
    filled = cells.filter(pl.col("size") > 0).group_by("sheet")
    sheets = filled.agg(pl.col("size").sum(), area=pl.col("x").max() * pl.col("y").max())
    return float(sheets["area"].sum()), float(sheets["size"].sum())
