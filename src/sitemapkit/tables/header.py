"""Finds the table among a file's first rows: below a title, with a header or without one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sitemapkit.tables.columns import Columns
from sitemapkit.tables.names import CONTENT, Cells, field_of, is_url

Row = Sequence[str]
_MOST_TITLE_ROWS = 50


@dataclass(frozen=True)
class Header:
    """`start` is the first row of data. `is_named` if a header names the column of URLs."""

    start: int
    names: list[str]
    samples: list[Cells]
    is_named: bool
    above: list[Row]


def find_header(rows: Sequence[Row], columns: Columns, is_sheet: bool = True) -> Header:
    """Look at rows of trimmed cells. No row that could be data is ever taken for a title.

    In a sheet, words above a lone column are its header. In a list, they are a bad line.
    """
    with_url = [n for n, row in enumerate(rows) if any(map(is_url, row))]
    header = _named_header(rows, columns, with_url)
    is_named, start = header is not None, 0
    if header is None and with_url:
        above = [n for n in range(with_url[0]) if _filled(rows[n])]
        if above and _could_be_header(rows[above[-1]]):
            header = above[-1]
        elif _filled(rows[with_url[0]]) > 1:
            start = next((n for n in above if _filled(rows[n]) > 1), with_url[0])
        elif is_sheet and len(above) == 1 and re.fullmatch(r"[\w ]+", "".join(rows[above[0]])):
            header = above[0]
    elif header is None:
        worded = [n for n, row in enumerate(rows[:_MOST_TITLE_ROWS]) if _could_be_header(row)]
        header = max(worded, key=lambda n: _filled(rows[n]), default=None)
    if header is None:
        names = [""] * max([1, *map(len, rows[start:])])
    else:
        names, start = list(rows[header]), header + 1
    body = rows[start:]
    samples: list[Cells] = [
        [row[place] for row in body if place < len(row) and row[place]]
        for place in range(len(names))
    ]
    return Header(start, names, samples, is_named, [row for row in rows[:start] if any(row)])


def _named_header(rows: Sequence[Row], columns: Columns, with_url: list[int]) -> int | None:
    found: list[int] = []
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        if number in with_url:
            if found:
                break
            continue
        places = [place for place, cell in enumerate(row) if columns.names_urls(cell)]
        data_above = any(
            _filled(rows[n]) >= _filled(row) and any(map(is_url, rows[n][place : place + 1]))
            for n in with_url
            for place in places
            if n < number
        )
        if places and not data_above:
            found.append(number)
    return max(found, key=lambda number: _header_score(rows[number]), default=None)


def _could_be_header(row: Row) -> bool:
    is_value = (cell.isdigit() or any(f.match(cell) for f in CONTENT.values()) for cell in row)
    return _filled(row) > 1 and not any(is_value)


def _header_score(row: Row) -> tuple[int, int]:
    return sum(field_of(cell) is not None for cell in row), _filled(row)


def _filled(row: Row) -> int:
    return sum(map(bool, row))
