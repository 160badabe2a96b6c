"""Archives, folders, workbooks and CSV files, as grids of text."""

import codecs
import csv
import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.tables.delimited import SEPARATORS, Shape, parse_block
from sitemapkit.tables.extents import ZIP_FAILURES, members
from sitemapkit.tables.lines import MAX_CELLS

MAX_BYTES = 512 << 20
MAX_COLUMNS = 2_000
_TEXT = (".csv", ".tsv", ".txt")
_PACKED = (".zip", ".xlsx")


@dataclass(frozen=True)
class Grid:
    """A table's cells, trimmed, with nulls for the empty ones. Empty rows and columns are gone."""

    name: str
    lines: pl.Series
    columns: list[pl.Series]

    def filter(self, rows: pl.Series) -> "Grid":
        """Return some of the rows."""
        return Grid(self.name, self.lines.filter(rows), [c.filter(rows) for c in self.columns])

    def split(self, is_data: pl.Series) -> tuple[list[str], "Grid"]:
        """Return the header in lower case, and the rows from the first one that is data."""
        start = is_data.arg_true()[0]
        body = self.filter(self.lines >= self.lines[start])
        above = [[(c[row] or "").lower() for c in self.columns] for row in range(start)[-20:]]
        # A title, or a line of units, is less full than the header.
        header = max(reversed(above), key=lambda row: sum(map(bool, row)), default=None)
        kept = [n for n, c in enumerate(body.columns) if c.count() or (header and header[n])]
        columns = [body.columns[n] for n in kept]
        return [header[n] if header else "" for n in kept], Grid(self.name, body.lines, columns)


@dataclass(frozen=True)
class Bundle:
    """The tables of one download."""

    path: Path
    grids: list[Grid]


def bundles(paths: Iterable[Address]) -> Iterator[Bundle]:
    """Read the files. Loose tables from one folder stay together, as an unpacked export's must."""
    loose: defaultdict[Path, list[Path]] = defaultdict(list)
    for given in dict.fromkeys(map(Path, paths)):
        if not given.exists():
            raise SourceError(f"{given}: no such file or folder.")
        files = _inside(given) if given.is_dir() else [given]
        if not files:
            raise SourceError(f"{given} holds no CSV, zip or xlsx file.")
        for path in files:
            if path.suffix.lower() in _PACKED or zipfile.is_zipfile(path):
                yield from _unpacked(path)
            else:
                loose[path.parent].append(path)
    for folder, files in loose.items():
        grids = [_delimited(_read(path), str(path)) for path in files]
        yield Bundle(files[0] if len(files) == 1 else folder.resolve(), grids)


def _inside(folder: Path) -> list[Path]:
    found = (path for pattern in ("*", "*/*") for path in folder.glob(pattern))
    return sorted(
        path
        for path in found
        if path.suffix.lower() in _TEXT + _PACKED and not path.name.startswith((".", "~$"))
    )


def _read(path: Path) -> bytes:
    _check_size(path, path.stat().st_size)
    try:
        return path.read_bytes()
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.") from error


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SourceError(
            f"{path} holds more than {MAX_BYTES >> 20} MiB. Keep only the columns of URL and "
            "status, or import it in parts."
        )


def _unpacked(path: Path) -> Iterator[Bundle]:
    texts: dict[PurePosixPath, bytes] = {}
    try:
        with zipfile.ZipFile(path) as archive:
            files = members(archive, str(path))
            _check_size(path, sum(member.file_size for member in files))
            is_workbook = "xl/workbook.xml" in archive.namelist()
            for member in () if is_workbook else files:
                name = PurePosixPath(member.filename)
                if name.suffix.lower() in _TEXT and not name.name.startswith("."):
                    with archive.open(member) as file:
                        texts[name] = file.read(member.file_size + 1)
    except ZIP_FAILURES as error:
        raise SourceError(f"Cannot unpack {path}: {error}. Download it again.") from error
    if is_workbook:
        yield Bundle(path, _sheets(path))
        return
    if not texts:
        raise SourceError(f"{path} holds no CSV file. Export it as CSV or Excel.")
    folders, cells = defaultdict(list), 0
    for name in list(texts):
        folders[name.parent].append(grid := _delimited(texts.pop(name), f"{path}/{name}"))
        cells += len(grid.lines) * len(grid.columns)
        if cells > MAX_CELLS:
            raise SourceError(f"{path} holds more than {MAX_CELLS:,} cells. Import it in parts.")
    for folder, grids in folders.items():
        yield Bundle(path / folder if len(folders) > 1 else path, grids)


def _sheets(path: Path) -> list[Grid]:
    from sitemapkit.tables.workbooks import sheets_of

    return [
        _grid(f"{path}[{name}]", cells.with_row_index("line", 1))
        for name, _, cells in sheets_of(_read(path), str(path))
    ]


def _delimited(data: bytes, name: str) -> Grid:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Excel's "Unicode text"
        data = data.decode("utf-16", errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    data = data if b"\n" in data else data.replace(b"\r", b"\n")  # as Excel for Mac saves it
    try:
        head = data.decode()[:100_000]
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SourceError(f"{name}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None

    def widths(separator: str) -> list[int]:
        rows = csv.reader(io.StringIO(head, newline=None), delimiter=separator)
        return [len(row) for row in islice(rows, 200) if len(row) > 1] or [1]

    def regularity(separator: str) -> int:
        width, rows = Counter(widths(separator)).most_common(1)[0]
        return rows if width > 1 else 0

    separator = max(SEPARATORS, key=regularity)
    width = min(max(2, *widths(separator)), MAX_COLUMNS)
    shape = Shape(separator, width, {"loc": 0} | {str(n): n for n in range(1, width)})
    cells = parse_block(data, 1, shape, name)
    if "ragged" in cells.columns and cells["ragged"].any():
        raise SourceError(
            f"{name}:{cells.filter('ragged')['line'][0]}: this row has more cells than those "
            f"above. Put quotes round each value that holds {separator!r}."
        )
    return _grid(name, cells.drop("ragged", strict=False))


def _grid(name: str, cells: pl.DataFrame) -> Grid:
    text = pl.exclude("line")
    cells = cells.with_columns(text.cast(pl.String).str.strip_chars().replace("", None))
    cells = cells.filter(pl.any_horizontal(text.is_not_null()))
    return Grid(name, cells["line"], [column for column in cells.drop("line") if column.count()])
