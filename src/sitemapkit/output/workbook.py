"""Writes tables as an Excel workbook that is ready to work in."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from typing import IO, Any

import polars as pl
import polars.selectors as cs
import xlsxwriter

from sitemapkit.core import urltext

# Excel's own limits.
ROWS_A_SHEET = 1_048_575
LINKS_A_SHEET = 65_530
LONGEST_LINK = 2_079
LONGEST_CELL = 32_767
LONGEST_NAME = 31
_CUT = "… [cut at Excel's limit]"
_NARROWEST, _WIDEST = 10, 70


@dataclass(frozen=True)
class Sheet:
    """A table, in batches that have the same columns.

    `titles` gives columns other headers than their names. The URLs in the columns named in
    `links` can be clicked.
    """

    name: str
    frames: Iterable[pl.DataFrame]
    titles: Mapping[str, str] = field(default_factory=dict)
    links: Collection[str] = ()


def write_workbook(sheets: Iterable[Sheet], file: IO[bytes]) -> None:
    """Write each sheet with a frozen header and filters. Text is never read as a formula.

    A table with more rows than Excel allows goes on in further sheets.
    """
    options = {
        "constant_memory": True,
        "use_zip64": True,
        "default_date_format": "yyyy-mm-dd",
        "remove_timezone": True,
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(file, options) as book:
        for sheet in sheets:
            page = None
            for frame in sheet.frames:
                page = page or _Page(book, sheet, frame)
                while not (frame := page.fill(frame)).is_empty():
                    page = _Page(book, sheet, frame)


class _Page:
    """One worksheet."""

    def __init__(self, book: Any, sheet: Sheet, first: pl.DataFrame) -> None:
        self._cells = book.add_worksheet(_free_name(book, sheet.name))
        self._link_columns = [name for name in first.columns if name in sheet.links]
        self._rows = self._links = 0
        self._cells.freeze_panes(1, 0)
        bold = book.add_format({"bold": True, "bg_color": "#EEEEEE"})
        for place, column in enumerate(self._shown(first.head(200))):
            title = sheet.titles.get(column.name, column.name)
            lengths = [len(title) + 3, *(len(str(value)) for value in column.drop_nulls())]
            self._cells.set_column(place, place, min(max(_NARROWEST, *lengths) + 1, _WIDEST))
            self._cells.write_string(0, place, title, bold)

    def fill(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Write the rows that fit, and return the rest."""
        fitting = frame.head(ROWS_A_SHEET - self._rows)
        targets = {frame.get_column_index(n): fitting[n].to_list() for n in self._link_columns}
        for number, row in enumerate(self._shown(fitting).iter_rows()):
            self._rows += 1
            for place, value in enumerate(row):
                self._write(place, value, targets[place][number] if place in targets else None)
        self._cells.autofilter(0, 0, self._rows, frame.width - 1)
        return frame.slice(fitting.height)

    def _shown(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame.with_columns(urltext.for_people(frame[n]) for n in self._link_columns)
        text = cs.string()
        cut = text.str.head(LONGEST_CELL - len(_CUT)) + _CUT
        return frame.with_columns(
            pl.when(text.str.len_chars() > LONGEST_CELL).then(cut).otherwise(text)
        )

    def _write(self, place: int, value: object, target: str | None) -> None:
        if target and self._links < LINKS_A_SHEET and _is_link(target):
            self._links += 1
            self._cells.write_url(self._rows, place, target, string=value)
        elif isinstance(value, int | float | date):
            self._cells.write(self._rows, place, value)
        elif value is not None:
            self._cells.write_string(self._rows, place, str(value))


def _is_link(text: str) -> bool:
    return len(text) <= LONGEST_LINK and bool(re.fullmatch(f"https?://[{urltext.SAFE}%]+", text))


def _free_name(book: Any, wanted: str) -> str:
    stem = " ".join(re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", wanted).split()) or "Sheet"
    taken = {"history", *(sheet.name.lower() for sheet in book.worksheets())}  # Excel keeps one
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    names = (stem[: LONGEST_NAME - len(ending)].strip() + ending for ending in endings)
    return next(name for name in names if name.lower() not in taken)
