"""Workbooks: xlsx, xls and ods."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import fastexcel
import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import patch
from sitemapkit.tables.chunk import Chunk, Reading, as_entries
from sitemapkit.tables.columns import SAMPLE_ROWS, refuse_too_wide
from sitemapkit.tables.extents import ZIP_FAILURES, is_oversize
from sitemapkit.tables.frames import rows_per_chunk
from sitemapkit.tables.heading import Heading, find_heading
from sitemapkit.tables.lines import MAX_CELLS
from sitemapkit.tables.names import is_url

MAX_BYTES = 1 << 30  # unpacked
EVERY_SHEET = "*"
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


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
    for sheet in _chosen(data, source, reading):
        name, heading = f"{source}[{sheet.name}]", sheet.heading
        picked = reading.columns.pick(heading.names, heading.samples, name)
        body, line = sheet.cells.slice(heading.start), heading.start + 1
        for part in body.iter_slices(rows_per_chunk(body)):
            yield Chunk(name, partial(_load, part, picked, line, name))
            line += part.height


def _load(cells: pl.DataFrame, picked: dict[str, int], line: int, source: str) -> pl.DataFrame:
    rows = as_entries(cells, picked, line, source)
    if rows["loc"].has_nulls() or (rows["loc"] < "!").any():  # perhaps an empty row
        rows = rows.filter(
            cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        )
    # A cell that holds only a day comes with a midnight that no one typed.
    return rows.with_columns(
        patch(x, x.str.ends_with(" 00:00:00"), lambda few: few.str.replace(_MIDNIGHT, "$1"))
        for x in rows.drop("line")
    )


def sheets_of(
    data: bytes, source: str, named: Sequence[str] = ()
) -> Iterator[tuple[str, bool, pl.DataFrame]]:
    """Yield each sheet that has cells: its name, whether it is visible, and its cells as text."""
    try:
        if is_oversize(data, source, MAX_BYTES):
            raise SourceError(
                f"{source} unpacks to more than {MAX_BYTES >> 30} GiB, or its sheets span over "
                f"{MAX_CELLS:,} cells. Delete stray cells far from the table, or save it as CSV."
            )
        book = fastexcel.read_excel(data)
        if missing := set(named) - set(book.sheet_names):
            found = ", ".join(map(repr, book.sheet_names))
            raise SourceError(f"{source} has no sheet {min(missing)!r}. It has {found}.")
        for name in named or book.sheet_names:
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            refuse_too_wide(loaded.width, f"{source}[{name}]")
            if loaded.height and loaded.width:
                yield name, loaded.visible == "visible", loaded.to_polars()
    except BaseException as error:
        # A panic in the reader has no class that can be imported.
        is_damage = isinstance(error, (fastexcel.FastExcelError, SyntaxError, *ZIP_FAILURES))
        if not is_damage and type(error).__name__ != "PanicException":
            raise
        reason = str(error).partition("\n")[0]
        raise SourceError(
            f"{source} is not a workbook that can be read ({reason}). If it is an archive, unpack "
            "it; if it is damaged or has a password, save it again without one."
        ) from error


def _chosen(data: bytes, source: str, reading: Reading) -> list[_Sheet]:
    named = [name for name in reading.sheets if name != EVERY_SHEET]
    sheets = []
    for name, is_visible, cells in sheets_of(data, source, named):
        if named or is_visible:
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
