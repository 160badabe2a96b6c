"""Tables that are too large to hold. They are recognised by a sample, and read part by part."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from pathlib import Path

import polars as pl

from sitemapkit.core.parallel import Result
from sitemapkit.core.spill import Spill
from sitemapkit.core.table import copied
from sitemapkit.coverage.evidence.status_tables import KEYED
from sitemapkit.coverage.keys import hosts
from sitemapkit.coverage.spilled import PART_BYTES, KeyRanges, Reduce, SpilledRows, size_of
from sitemapkit.coverage.store import Export
from sitemapkit.tables.table import Table, all_table_parts

ROWS_ALWAYS_HELD = 2_000  # Search Console's tables are shorter
_LINE = "\0line"


@dataclass(frozen=True, kw_only=True)
class LargeTable(Table):
    """`cells` and `lines` are a sample. `old_names` has the names in `rows` of renamed columns."""

    spill: Spill
    rows: SpilledRows
    old_names: Mapping[str, str] = field(default_factory=dict)


class TableReader:
    """Holds the tables of one import in memory until they fill their room, and spills the rest."""

    def __init__(self, spill: Spill | None) -> None:
        self._spill, self._room = spill, PART_BYTES

    def read(self, path: Path) -> list[Table]:
        """Read every table in a file, a workbook or a zip."""
        by_name = groupby(all_table_parts(path), lambda part: part.name)
        return [self._table(parts) for _, parts in by_name]

    def _table(self, parts: Iterator[Table]) -> Table:
        held, size, height = [], 0, 0
        for part in parts:
            held.append(part)
            size, height = size + size_of(part.cells), height + part.cells.height
            if self._spill and size > self._room and height > ROWS_ALWAYS_HELD:
                return _spilled(self._spill, held, parts)
        self._room -= size
        cells = pl.concat([part.cells for part in held], how="diagonal")
        return replace(held[0], cells=cells, lines=pl.concat(part.lines for part in held))


def _spilled(spill: Spill, held: list[Table], rest: Iterator[Table]) -> LargeTable:
    name, fields, above = held[0].name, held[0].fields, held[0].above
    rows, sample, step = SpilledRows(spill), pl.DataFrame(), 1
    # Rows may alternate, so they are picked by a hash and not by their turn.
    lot = pl.col(_LINE).hash()
    for part in chain((held.pop(0) for _ in range(len(held))), rest):
        numbered = part.cells.with_columns(part.lines.alias(_LINE))
        rows.add(numbered)
        while sample.height + numbered.height // step > 2 * ROWS_ALWAYS_HELD:
            step *= 2
            sample = sample.filter(lot % step == 0) if sample.width else sample
        picked = numbered.filter(lot % step == 0)
        sample = pl.concat([sample, copied(picked)], how="diagonal")
    sample = copied(sample.rechunk())
    cells, lines = sample.drop(_LINE), sample[_LINE].alias("line")
    return LargeTable(name, cells, lines, fields, above, spill=spill, rows=rows)


def spill_of(table: Table) -> Spill | None:
    """Return where the rows that are made from a table should be kept, unless in memory."""
    return table.spill if isinstance(table, LargeTable) else None


def map_parts(table: Table, work: Callable[[Table], Result]) -> Iterator[Result]:
    """Work on all rows of any table, in the columns that it now has."""
    if not isinstance(table, LargeTable):
        return iter([work(table)])
    names = {table.old_names.get(name, name): name for name in table.cells.columns}

    def as_table(rows: pl.DataFrame) -> Result:
        absent = pl.Series(dtype=pl.String).clear(rows.height)
        cells = {new: rows.get_column(old, default=absent) for old, new in names.items()}
        lines = rows[_LINE].alias("line")
        return work(Table(table.name, pl.DataFrame(cells), lines, table.fields, table.above))

    return table.rows.map(as_table)


def renamed(table: Table, names: Mapping[str, str]) -> Table:
    """Rename columns of any table."""
    columns = [column.alias(names.get(column.name, column.name)) for column in table.cells]
    fields = {field: names.get(name, name) for field, name in table.fields.items()}
    table = replace(table, cells=pl.DataFrame(columns), fields=fields)
    if not isinstance(table, LargeTable):
        return table
    old_names = {new: table.old_names.get(old, old) for old, new in names.items()}
    return replace(table, old_names={**table.old_names, **old_names})


def by_url(
    spill: Spill | None,
    frames: Iterable[pl.DataFrame],
    reduce: Reduce,
    work: Callable[[pl.DataFrame], Result],
) -> Iterator[Result]:
    """Work on parts in which each `key` has all its rows. A short table stays in `line` order."""
    ranges = KeyRanges(spill, frames, reduce)
    return iter([work(ranges.get().sort("line"))]) if ranges.is_one_part else ranges.map(work)


class UrlRows:
    """Gathers the rows of an export, which have `line`, `url` and `key`."""

    def __init__(self, spill: Spill | None, frames: Iterable[pl.DataFrame] = ()) -> None:
        self._is_large = spill is not None
        self.rows = SpilledRows(spill)
        self._firsts: list[pl.DataFrame] = []
        self._hosts: set[str] = set()
        for rows in frames:
            self.add(rows)

    def add(self, rows: pl.DataFrame) -> None:
        """Take more rows."""
        self.rows.add(rows)
        self._firsts.append(copied(rows.bottom_k(1, by="line")))
        self._hosts.update(hosts(rows["url"]).drop_nulls().unique())

    def given_to(self, export: Export, *columns: str) -> Export:
        """Return an export with these columns of the rows, and their keys."""
        held = pl.concat(self._firsts if self._is_large else self.rows).sort("line")
        return replace(
            export,
            rows=held.select(*columns, "key"),
            spilled=self.rows if self._is_large else None,
            # With its hosts known, the report on another site need not load it.
            facts={**export.facts, "hosts": sorted(self._hosts), KEYED: self.rows.height},
        )
