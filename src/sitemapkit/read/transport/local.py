"""A tree on a disk. It never touches the network."""

# pathlib would double the cost of a small file.
# ruff: noqa: PTH113, PTH116, PTH118, PTH123

import os
import stat
import sys
from functools import lru_cache
from pathlib import Path
from typing import IO

from sitemapkit.core.errors import SourceError
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.read.transport.folders import FolderSite, unread
from sitemapkit.read.transport.top_indexes import top_indexes
from sitemapkit.storage.disk import Disk


class LocalSite(FolderSite):
    """Opens the files of a local tree."""

    workers = 1

    def __init__(self, address: str, base_url: str | None) -> None:
        path = Path(address)
        if address != "-" and not path.exists():
            hint = " For a live site, start with https://." if "." in path.parts[0][1:] else ""
            raise SourceError(f"{address}: no such file or folder.{hint}")
        place = Disk(path if path.is_dir() else path.parent)
        starts = top_indexes(place, place.names("")) if path.is_dir() else [path.name]
        super().__init__(place, starts, base_url)
        self._real_folder = os.path.join(os.path.realpath(place.local), "")
        self._prefix = os.path.join(place.local, "") if place.local.parts else ""
        self._real_parent = lru_cache(os.path.realpath)

    def identity(self, file: SitemapFile) -> str:
        """Return what two listings of one file have in common."""
        return self._real(file.address) or file.url or file.address

    def open(self, file: SitemapFile) -> IO[bytes]:
        """Open a file for reading."""
        if file.address == "-":
            return sys.stdin.buffer
        try:
            if file.parent and not stat.S_ISREG(os.stat(file.address).st_mode):
                raise ReadingStopped(faults.FILE_UNREAD, "not a regular file")
            # Only a top file may be a pipe, whose short reads need a buffer.
            return open(file.address, "rb", buffering=0 if file.parent else -1)
        except OSError as error:
            raise unread(file, error) from error

    def _address(self, name: str) -> str | None:
        if "\0" in name:
            return None
        # Its text is checked first, since on Windows even a look at a path can use the network.
        path = os.path.normpath(os.path.join(self._real_folder, name))
        if not (self._holds(path) and self._holds(self._real(path) or path)):
            return None
        return self._prefix + path[len(self._real_folder) :]

    def _holds(self, path: str) -> bool:
        return (path + os.sep).startswith(self._real_folder)

    def _real(self, path: str) -> str | None:
        """Resolve the links in a path; None if nothing is there."""
        try:
            is_link = stat.S_ISLNK(os.lstat(path).st_mode)
        except OSError:
            return None
        folder, name = os.path.split(path)
        return os.path.realpath(path) if is_link else os.path.join(self._real_parent(folder), name)

    def _is_another_file(self, address: str, parent: SitemapFile) -> bool:
        return os.path.isfile(address) and self._real(address) != self.identity(parent)
