"""Groups the tables that came in one download: a zip, a workbook or a folder."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.spill import Spill
from sitemapkit.coverage.imports.large_tables import TableReader
from sitemapkit.tables.archives import TEXT_SUFFIXES
from sitemapkit.tables.table import Table

_CONTAINERS = (".zip", ".xlsx", ".xls", ".ods")


@dataclass(frozen=True)
class Bundle:
    """The tables of one download."""

    path: Path
    tables: list[Table]


def bundles(paths: Iterable[Address], spill: Spill | None = None) -> Iterator[Bundle]:
    """Read the files. Loose tables in one folder stay together: they may be an unzipped export."""
    reader = TableReader(spill)
    loose: defaultdict[Path, list[Path]] = defaultdict(list)
    for given in dict.fromkeys(map(Path, paths)):
        if not given.exists():
            raise SourceError(f"{given}: no such file or folder.")
        files = _inside(given) if given.is_dir() else [given]
        if not files:
            raise SourceError(f"{given} holds no CSV, zip or xlsx file.")
        for path in files:
            if path.suffix.lower() in _CONTAINERS or zipfile.is_zipfile(path):
                yield from _by_folder(path, reader)
            else:
                loose[path.parent].append(path)
    for folder, files in loose.items():
        tables = [table for path in files for table in reader.read(path)]
        yield Bundle(files[0] if len(files) == 1 else folder.resolve(), tables)


def _inside(folder: Path) -> list[Path]:
    found = (path for pattern in ("*", "*/*") for path in folder.glob(pattern))
    return sorted(
        path
        for path in found
        if path.suffix.lower() in TEXT_SUFFIXES + _CONTAINERS
        and not path.name.startswith((".", "~$"))
    )


def _by_folder(path: Path, reader: TableReader) -> list[Bundle]:
    """A zip may hold several exports, each in a folder of its own."""
    folders = defaultdict(list)
    for table in reader.read(path):
        folders[Path(table.name).parent].append(table)
    if len(folders) > 1:
        return [Bundle(folder, tables) for folder, tables in folders.items()]
    return [Bundle(path, next(iter(folders.values()), []))]
