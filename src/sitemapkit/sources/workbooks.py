"""Workbooks: xlsx, xls and ods."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO

import fastexcel
import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.sources.chunk import Chunk, Reading, as_entries
from sitemapkit.sources.columns import SAMPLE_ROWS
from sitemapkit.sources.frames import rows_per_chunk
from sitemapkit.sources.heading import Heading, find_heading
from sitemapkit.sources.names import is_url

MAX_BYTES = 1 << 30  # unpacked
MAX_CELLS = 50_000_000  # in a sheet, empty ones included
EVERY_SHEET = "*"


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: pl.DataFrame
    heading: Heading

    @property
    def urls(self) -> int:
        return max((sum(map(is_url, cells)) for cells in self.heading.samples), default=0)


def read_workbook(data: bytes, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read the one sheet that lists URLs, or those that the user names."""
    try:
        _refuse_oversize(data, source)
        sheets = _sheets(fastexcel.read_excel(data), source, reading)
    except (fastexcel.FastExcelError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{source} is not a workbook that can be read ({reason}). If it is an archive, unpack "
            "it; if it is damaged or has a password, save it again without one."
        ) from error
    for sheet in sheets:
        name, heading = f"{source}[{sheet.name}]", sheet.heading
        picked = reading.columns.pick(heading.names, heading.samples, name)
        body, line = sheet.cells.slice(heading.start), heading.start + 1
        for part in body.iter_slices(rows_per_chunk(body)):
            yield Chunk(name, partial(_load, part, picked, line, name))
            line += part.height


def _load(cells: pl.DataFrame, picked: dict[str, int], line: int, source: str) -> pl.DataFrame:
    filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
    # A cell that holds only a day comes with a midnight that no one typed.
    days = pl.exclude("line").str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return as_entries(cells, picked, line, source).filter(filled).with_columns(days)


def _sheets(book: fastexcel.ExcelReader, source: str, reading: Reading) -> list[_Sheet]:
    named = [name for name in reading.sheets if name != EVERY_SHEET]
    if missing := set(named) - set(book.sheet_names):
        found = ", ".join(map(repr, book.sheet_names))
        raise SourceError(f"{source} has no sheet {min(missing)!r}. It has {found}.")
    sheets = []
    for name in named or book.sheet_names:
        loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if loaded.height and (named or loaded.visible == "visible"):
            cells = loaded.to_polars()
            head = cells.head(SAMPLE_ROWS).select(pl.all().str.strip_chars().fill_null(""))
            sheets.append(_Sheet(name, cells, find_heading(head.rows(), reading.columns)))
    if named:
        return sheets
    # A sheet of notes may well mention the site's address.
    lists = [sheet for sheet in sheets if sheet.urls > (0 if sheet.heading.is_named else 1)]
    if len(lists) > 1 and not reading.sheets:
        raise SourceError(
            f"{source}: several sheets hold URLs ({', '.join(repr(each.name) for each in lists)}). "
            f"Pass --sheet for each one to list, or --sheet '{EVERY_SHEET}' for all."
        )
    return lists or sorted(sheets, key=lambda sheet: -sheet.urls)[:1]


def _refuse_oversize(data: bytes, source: str) -> None:
    too_large = SourceError(
        f"{source} unpacks to more than {MAX_BYTES >> 30} GiB, or has a sheet that spans more than "
        f"{MAX_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
    )
    if len(data) > MAX_BYTES:
        raise too_large
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise too_large
        for member in archive.infolist():
            # Reading a member to its end also proves that its stated size is true.
            with archive.open(member) as stream:
                is_ods = member.filename == "content.xml"
                cells, size = _ods_extent(stream) if is_ods else (cells_spanned(stream), 0)
            if cells > MAX_CELLS or size > MAX_BYTES:
                raise too_large


def _ods_extent(content: IO[bytes]) -> tuple[float, float]:
    """Return the cells that the sheets span and their bytes, once every repeat is spelt out."""
    tag, found = pl.col("tag"), []
    while block := content.read(8 << 20):
        tags = pl.Series("tag", [block.decode(errors="ignore")]).str.split("<table:").explode()
        repeats = tag.str.extract("^[^>]*-repeated=.([0-9]+)").cast(pl.Float64).fill_null(1)
        found.append(
            tags.to_frame().select(
                sheet=tag.str.starts_with("table "),
                rows=tag.str.contains(r"^table-row\b[^s-]") * repeats,
                columns=tag.str.contains("^(?:covered-)?table-cell") * repeats,
                size=tag.str.contains("value-type=|<text:p") * tag.str.len_bytes(),
            )
        )
    if not found:
        return 0, 0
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


def cells_spanned(sheet: IO[bytes]) -> int:
    """Return how many cells an xlsx sheet spans: the reader makes room for them all."""
    width = height = 0
    while block := sheet.read(8 << 20):
        places = pl.Series([block.decode(errors="ignore")]).str.extract_all(
            r' r="[A-Z]{1,3}\d{1,9}"'
        )
        cells = places.explode().drop_nulls().str.strip_chars(' r="')
        for letters in cells.str.strip_chars_end("0123456789").unique():
            width = max(width, sum((ord(c) - 64) * 26**n for n, c in enumerate(letters[::-1])))
        rows = cells.str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ").cast(pl.Int64)
        height = max([height, *rows.top_k(1)])
    return width * height
