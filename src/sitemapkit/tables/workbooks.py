"""Workbooks: xlsx, xls and ods."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.table import patch
from sitemapkit.tables import workbook_process
from sitemapkit.tables.archives import open_zip
from sitemapkit.tables.chunk import Chunk, Reading, as_entries
from sitemapkit.tables.columns import MAX_COLUMNS, SAMPLE_ROWS
from sitemapkit.tables.frames import rows_per_chunk
from sitemapkit.tables.header import Header, find_header
from sitemapkit.tables.lines import MAX_CELLS
from sitemapkit.tables.names import is_url

# The parser may use this much, and more for each MiB of the file.
MEMORY_BYTES, MEMORY_BYTES_PER_MIB = 2 << 30, 64 << 20
CPU_SECONDS, CPU_SECONDS_PER_MIB = 10, 3
EVERY_SHEET = "*"
_Cells = dict[str, pl.DataFrame]
_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"


def read_workbook(data: bytes, source: str, reading: Reading) -> Iterator[Chunk]:
    """Read the one sheet that lists URLs, or those that the user names."""
    named = [name for name in reading.sheets if name != EVERY_SHEET]
    sheets = _sheets(data, source, named)
    headers = {title: _header(cells, reading) for title, cells in sheets.items()}
    reads_all = named or not reading.columns.needs_urls
    for title in headers if reads_all else _listing_urls(headers, source, reading):
        name, header = f"{source}[{title}]", headers[title]
        picked = reading.columns.pick(header.names, header.samples, name, header.above)
        body, line = sheets[title].slice(header.start), header.start + 1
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


def _sheets(data: bytes, source: str, named: Sequence[str]) -> dict[str, pl.DataFrame]:
    """Return the cells, as text, of the sheets that are named or else visible."""
    with ThreadPoolExecutor(1) as pool:
        parsed = pool.submit(_parse_in_child, data, source, named)
        if data.startswith(b"PK"):
            with open_zip(data, source) as archive:
                if damaged := archive.testzip():  # the parser does not verify checksums
                    raise SourceError(
                        f"{source} is damaged (in {damaged}).", remedy="Export it again."
                    )
    names, sheets = parsed.result()
    if missing := set(named) - set(names):
        found = ", ".join(map(repr, names))
        raise SourceError(f"{source} has no sheet {min(missing)!r}. It has {found}.")
    return sheets


def _parse_in_child(data: bytes, source: str, named: Sequence[str]) -> tuple[list[str], _Cells]:
    """Return what `workbook_process` finds."""
    size = len(data) >> 20
    limits = (MEMORY_BYTES + size * MEMORY_BYTES_PER_MIB, CPU_SECONDS + size * CPU_SECONDS_PER_MIB)
    try:
        output = subprocess.check_output(
            [sys.executable, "-P", workbook_process.__file__],
            input=pickle.dumps((limits, (data, named, MAX_CELLS, MAX_COLUMNS))),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "POLARS_MAX_THREADS": "1"},
            stderr=subprocess.DEVNULL,
            timeout=10 * limits[1],  # for systems that do not limit CPU time
        )
        answer: tuple[list[str], _Cells] | str = pickle.loads(output)
    except subprocess.SubprocessError:
        answer = "it is damaged, or needs too much memory or time"
    if isinstance(answer, str):
        raise SourceError(
            f"{source} is not a workbook that can be read ({answer}).",
            remedy="Delete any stray cells far from the table and save it again with no "
            "password, or save it as CSV.",
        )
    return answer


def _header(cells: pl.DataFrame, reading: Reading) -> Header:
    head = cells.head(SAMPLE_ROWS).select(pl.all().str.strip_chars().fill_null(""))
    return find_header(head.rows(), reading.columns)


def _listing_urls(headers: dict[str, Header], source: str, reading: Reading) -> list[str]:
    """Return the titles of the sheets that list URLs, or else of the likeliest one."""

    def urls(title: str) -> int:
        return max((sum(map(is_url, cells)) for cells in headers[title].samples), default=0)

    # A sheet of notes may well mention the site's address.
    lists = [title for title in headers if urls(title) > (0 if headers[title].is_named else 1)]
    if len(lists) > 1 and not reading.sheets:
        raise SourceError(
            f"{source}: several sheets hold URLs ({', '.join(map(repr, lists))}).",
            remedy=f"Pass --sheet for each one to list, or --sheet '{EVERY_SHEET}' for all.",
        )
    return lists or sorted(headers, key=urls, reverse=True)[:1]
