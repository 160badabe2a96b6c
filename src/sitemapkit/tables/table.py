"""A user's table in memory, with all its columns as text. It is read just as `build` reads it."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.parallel import ordered_map
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import Columns
from sitemapkit.tables.errors import EncodingError, NoHeaderError
from sitemapkit.tables.files import read_file
from sitemapkit.tables.names import Cells
from sitemapkit.tables.streams import source_name

Keep = Callable[[list[str]], Collection[str]]


@dataclass(frozen=True)
class Table:
    """`cells` are trimmed, and null if empty. `lines` are their row numbers in the file.

    `fields` maps `loc` and the other known fields to their columns. `above` has the rows before
    the first row of data: any titles, and then the header.
    """

    name: str
    cells: pl.DataFrame
    lines: pl.Series
    fields: Mapping[str, str]
    above: Sequence[Sequence[str]] = ()

    def __getitem__(self, field: str) -> pl.Series:
        return self.cells[self.fields[field]]

    def filter(self, rows: pl.Series) -> Self:
        """Return some of the rows."""
        return replace(self, cells=self.cells.filter(rows), lines=self.lines.filter(rows))


def table_parts(
    path: Address,
    *,
    keep: Keep | None = None,
    name: str = "",
    header: str = "",
) -> Iterator[Table]:
    """Read a file that has a column of URLs, in any format and of any size, a part at a time.

    Given the header, `keep` returns the columns that are needed besides the known fields.
    Messages call the file `name`, and suggest the first line `header` if it has none.
    """
    picker = _AllColumns(keep)
    yield from _parts(path, picker, name, header)
    if not picker.tables:
        raise SourceError(f"{name or source_name(path)} holds no table.", remedy="Export it again.")


def all_table_parts(path: Address) -> Iterator[Table]:
    """Read every table in a file, a workbook or a zip, even those with no URLs and no `fields`."""
    picker = _AllColumns(None)
    picker.needs_urls = False
    return _parts(path, picker)


class _AllColumns(Columns):
    """Picks every column, and remembers each table's header as a table with no rows."""

    needs_verdict = False

    def __init__(self, keep: Keep | None) -> None:
        super().__init__()
        self._keep = keep
        self.tables: dict[str, Table] = {}

    def pick(
        self,
        names: Sequence[str],
        samples: Sequence[Cells],
        source: str,
        above: Sequence[Cells] = (),
    ) -> dict[str, int]:
        try:
            picked = super().pick(names, samples, source)
        except SourceError:
            if self.needs_urls:
                raise
            picked = {}
        titles = _unique([name.strip() or f"column {n}" for n, name in enumerate(names, 1)])
        fields = {field: titles[place] for field, place in picked.items()}
        kept = {*fields.values(), *(self._keep(titles) if self._keep else titles)}
        cells = pl.DataFrame(schema={title: pl.String for title in titles if title in kept})
        lines = pl.Series("line", dtype=pl.UInt32)
        self.tables.setdefault(source, Table(source, cells, lines, fields, above))
        # The prefix keeps the user's names apart from those of a chunk's own columns.
        places = {f"cell {title}": n for n, title in enumerate(titles) if title in kept}
        return {"loc": picked.get("loc", 0), **places}


def _unique(titles: list[str]) -> list[str]:
    """Number the repeats of a title: `Note`, `Note (2)`."""
    found: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        repeats = (f"{title} ({n})" for n in (2, *range(number, number + len(titles))))
        found[title if title not in found else next(x for x in repeats if x not in found)] = None
    return list(found)


def _parts(path: Address, picker: _AllColumns, name: str = "", header: str = "") -> Iterator[Table]:
    """Yield the rows of each chunk, and then any tables that have only a header."""

    def load(chunk: Chunk) -> Table:
        if chunk.source not in picker.tables:
            raise SourceError(f"{chunk.source} is a product feed in XML, not a table.")
        rows = chunk.load()
        if "ragged" in rows.columns and rows["ragged"].any():
            raise SourceError(
                f"{chunk.source}:{rows.filter('ragged')['line'][0]}: this row has more cells than "
                "the header.",
                remedy="Put quotes around each value that holds the separator.",
            )
        cells = pl.col("^cell (?s:.*)$")
        rows = rows.select("line", cells.str.strip_chars().replace("", None))
        rows = rows.filter(pl.any_horizontal(cells.is_not_null()))
        named = rows.drop("line").rename(lambda name: name.removeprefix("cell "))
        return replace(picker.tables[chunk.source], cells=named, lines=rows["line"].cast(pl.UInt32))

    seen = set()
    try:
        for part in ordered_map(load, read_file(path, Reading(columns=picker), name=name)):
            seen.add(part.name)
            yield part
    except EncodingError as error:  # only `build` has --encoding
        raise SourceError(error.problem, remedy="Save it as CSV UTF-8, or as a workbook.") from None
    except NoHeaderError as error:
        if not header:
            raise
        raise SourceError(error.problem, remedy=f"Add a first line: {header}") from None
    yield from (table for table in picker.tables.values() if table.name not in seen)
