"""Takes the tables out of Yandex's archive, whose container is not documented."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.engines.yandex.api import MAX_ARCHIVE_BYTES
from sitemapkit.tables.archives import MAX_MEMBERS, is_workbook

_Member = tuple[str, int, Callable[[], IO[bytes] | None]]  # its name, its size, how to open it
_FAILURES = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError),
)


def unpack(path: Path, folder: Path, source: str) -> list[Path]:
    """Copy the files of a zip or a tar into `folder`. Any other file is its own only part.

    Messages call it `source`.
    """
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if not is_workbook(archive):
                    return _copied(_zip_members(archive), source, folder)
        elif tarfile.is_tarfile(path):
            with tarfile.open(path) as tar:
                return _copied(_tar_members(tar), source, folder)
    except _FAILURES as error:
        raise SourceError(f"{source} is damaged or cut short.") from error
    return [path]


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for each in archive.infolist():
        if not each.is_dir():
            yield each.filename, each.file_size, partial(archive.open, each)


def _tar_members(tar: tarfile.TarFile) -> Iterator[_Member]:
    for each in tar:
        yield (
            each.name,
            each.size,
            partial(tar.extractfile, each) if each.isfile() else lambda: None,
        )


def _copied(members: Iterator[_Member], source: str, folder: Path) -> list[Path]:
    parts, total = [], 0
    for number, (name, size, open_member) in enumerate(members):
        total += size
        if number >= MAX_MEMBERS or total > MAX_ARCHIVE_BYTES:
            raise SourceError(
                f"{source} unpacks to more than {MAX_MEMBERS:,} files or "
                f"{MAX_ARCHIVE_BYTES >> 30} GiB."
            )
        if PurePosixPath(name).name.startswith(".") or not (member := open_member()):
            continue
        parts.append(folder / f"part{number}")  # a member's own name could lead out of the folder
        with member, parts[-1].open("wb") as copy:
            shutil.copyfileobj(member, copy)
    return parts
