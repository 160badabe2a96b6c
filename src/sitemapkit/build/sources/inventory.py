"""All the sources of one run."""

import os
from collections.abc import Callable, Iterator, Sequence
from operator import methodcaller

import polars as pl

from sitemapkit.build.sources.any import Files, Rows, read_rows
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.parallel import Result, ordered_map
from sitemapkit.sections.selectors import Section
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.databases import SQLITE_SUFFIXES, Database, is_database_url


def names_database(place: str) -> bool:
    """Tell whether a SOURCE is a database to query, and not a list of URLs."""
    return is_database_url(place) or place.lower().endswith(SQLITE_SUFFIXES)


class Inventory:
    """The rows that the user gives, then those of each query."""

    def __init__(
        self,
        rows: Rows | None,
        sql: str | Sequence[str] = (),
        database: Address | None = None,
        sections: Sequence[Section] = (),
    ) -> None:
        self._queries: list[tuple[str, str | None]] = [
            *((query, None) for query in ([sql] if isinstance(sql, str) else sql)),
            *((each.sql, each.name) for each in sections if each.sql),
        ]
        if self._queries and isinstance(rows, str | os.PathLike | Files):
            places = list(rows) if isinstance(rows, Files) else [os.fspath(rows)]
            named = list(filter(names_database, places))
            if len(named) > 1:
                raise ConfigError("Give one database. For several, export each to a file.")
            database = named[0] if named else database
            rows = Files(place for place in places if place not in named) or None
        self._rows = rows
        self._may_be_empty = {each.name for each in sections if each.may_be_empty}
        self._database = Database.at(database) if self._queries else None
        self.is_empty = rows is None and not self._queries

    def map(self, work: Callable[[Chunk], Result], reading: Reading) -> Iterator[Result]:
        """Read every source, and work on its chunks in threads."""
        return ordered_map(work, self.chunks(reading))

    def chunks(self, reading: Reading) -> Iterator[Chunk]:
        """Read every source."""
        if self._rows is not None:
            yield from read_rows(self._rows, reading)
        for number, (query, section) in enumerate(self._queries, 1):
            assert self._database
            if self._database.kind == "sqlite":
                reading.places.append(self._database.settings["path"])
            which = f" {section or number}" if section or len(self._queries) > 1 else ""
            source = f"query{which} on {self._database.name}"
            chunks = self._database.read(query, source, reading)
            if section:
                label = methodcaller("with_columns", section=pl.lit(section))
                chunks = (chunk.then(label) for chunk in chunks)
            if section in self._may_be_empty:
                reading.may_be_empty.add(source)
            yield from reading.watched(source, chunks)
        reading.require_unchanged()
