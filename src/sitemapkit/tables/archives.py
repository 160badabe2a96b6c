"""Zip files: workbooks, and archives of tables."""

import contextlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath

from sitemapkit.core.errors import SourceError

MAX_BYTES = 1 << 30  # decompressed
MAX_MEMBERS = 10_000
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_FAILURES = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)


@contextlib.contextmanager
def open_zip(data: bytes, source: str) -> Iterator[zipfile.ZipFile]:
    """Open a zip that is within the limits. `zipfile` reads no member past its stated size."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            files = archive.infolist()
            if len(files) > MAX_MEMBERS:
                raise SourceError(
                    f"{source} holds more than {MAX_MEMBERS:,} files.", remedy="Split it."
                )
            if sum(each.file_size for each in files) > MAX_BYTES:
                raise SourceError(
                    f"{source} unpacks to more than {MAX_BYTES >> 30} GiB.",
                    remedy="Give it as CSV files.",
                )
            if {each.compress_type for each in files} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise SourceError(
                    f"{source} is compressed in an unusual way.", remedy="Zip it again."
                )
            yield archive
    except _FAILURES as error:
        raise SourceError(
            f"{source} is not a workbook or a zip that can be read ({error}).",
            remedy="Export it again.",
        ) from error


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Tell xlsx, xlsb and ods from other zips."""
    return any(name.startswith("xl/") or name == "content.xml" for name in archive.namelist())


def table_names(archive: zipfile.ZipFile) -> list[str]:
    """Return the members that are text tables, or else the only member."""
    paths = {name: PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")}
    names = [name for name, path in paths.items() if not path.name.startswith(".")]
    return [name for name in names if len(names) == 1 or name.lower().endswith(TEXT_SUFFIXES)]
