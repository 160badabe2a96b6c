"""A tree in a folder. It never touches the network, nor a file outside that folder."""

# pathlib would double the cost of a small file.
# ruff: noqa: PTH113, PTH116, PTH118, PTH123

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import IO
from urllib.parse import quote, unquote

import ada_url

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.mark import TOP_INDEX, TOP_INDEX_NAME
from sitemapkit.reader import faults
from sitemapkit.reader.batch import SitemapFile
from sitemapkit.reader.unpack import ReadingStopped

_OTHER_INDEX_NAMES = ("sitemap.xml.gz", "sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml")
NOWHERE = _UNKNOWN_SITE = "https://unknown.invalid/"
_GUESS_FROM = 200


class LocalSite:
    """Maps the public addresses that indexes list to the files beside them."""

    workers = 1
    size_limit = faults.MAX_FILE_BYTES

    def __init__(self, address: str, base_url: str | None) -> None:
        path = Path(address)
        if address != "-" and not path.exists():
            hint = " For a live site, start with https://." if "." in path.parts[0][1:] else ""
            raise SourceError(f"{address}: no such file or folder.{hint}")
        self._folder = path if path.is_dir() else path.parent
        self._real_folder = os.path.join(os.path.realpath(self._folder), "")
        self._prefix = os.path.join(self._folder, "") if self._folder.parts else ""
        self._real_parent = lru_cache(os.path.realpath)
        self._starts = top_indexes(path) if path.is_dir() else [path]
        self.base_url = base_url and _join(base_url.rstrip("/") + "/", ".")
        if base_url and not self.base_url:
            raise ConfigError("--base-url must be a full address, such as https://example.com/.")

    def roots(self) -> list[SitemapFile]:
        """Return the files to start from."""
        return [
            SitemapFile(str(path), self.base_url and self.base_url + quote(path.name))
            for path in self._starts
        ]

    def identity(self, file: SitemapFile) -> str:
        """Return what two listings of one file have in common."""
        return self._real(file.address) or file.url or file.address

    def locate(self, parent: SitemapFile, locs: Sequence[str]) -> Iterator[SitemapFile | None]:
        """Yield each listed file, or None for one that lies outside the tree."""
        if self.base_url is None:
            self.base_url = self._guess_base(parent, locs)
        base = self.base_url
        for loc in locs:
            url = _join(parent.url or base, loc)
            path = self._path(url, base)
            known = not url.startswith(NOWHERE)
            yield SitemapFile(path, url if known else None) if path else None

    def open(self, file: SitemapFile) -> IO[bytes]:
        """Open a file for reading."""
        if file.address == "-":
            return sys.stdin.buffer
        try:
            if file.parent and not stat.S_ISREG(os.stat(file.address).st_mode):
                raise ReadingStopped(faults.FILE_UNREAD, "not a regular file")
            return open(file.address, "rb")
        except OSError as error:
            listed = f" (listed as {file.url})" if file.parent and file.url else ""
            raise ReadingStopped(faults.FILE_UNREAD, f"{error.strerror}{listed}") from error

    def close(self) -> None:
        """Nothing is held open."""

    def _path(self, url: str, base: str) -> str | None:
        relative = unquote(url.partition("?")[0].partition("#")[0].removeprefix(base))
        if not url.startswith(base) or "\0" in relative:
            return None
        # Judged first by its spelling, since on Windows even a look at a path can use the network.
        path = os.path.normpath(os.path.join(self._real_folder, relative))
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

    def _guess_base(self, parent: SitemapFile, locs: Sequence[str]) -> str:
        """Take the address under which the most listed files exist; the shortest on a tie."""
        urls = [url for loc in locs[:_GUESS_FROM] if (url := _join(NOWHERE, loc))]
        hits: Counter[str] = Counter()
        for url in urls:
            parts = url.partition("?")[0].split("/")
            for length in range(3, len(parts) if url.startswith("http") else 0):
                base = "/".join(parts[:length]) + "/"
                path = self._path(url, base)
                found = path and os.path.isfile(path) and self._real(path) != self.identity(parent)
                hits[base] += bool(found)
        if not any(hits.values()):  # then the index can only be listing itself, or nothing here
            return min(hits, key=len, default=NOWHERE)
        return max(hits, key=lambda base: (hits[base], -len(base)))


def top_indexes(folder: Path) -> list[Path]:
    """Return the files that a folder's tree starts from."""
    if (folder / TOP_INDEX).exists():
        names = (TOP_INDEX_NAME.fullmatch(path.name) for path in folder.glob("sitemap.*xml"))
        found = sorted((int(name["number"] or 1), name[0]) for name in names if name)
        with (folder / TOP_INDEX).open("rb") as first:
            ours = b"<!-- sitemapkit " in first.read(200)
        return [folder / name for _, name in found] if ours else [folder / TOP_INDEX]
    for name in _OTHER_INDEX_NAMES:
        if (folder / name).exists():
            return [folder / name]
    raise SourceError(f"{folder} holds no {TOP_INDEX}. Give the path of the sitemap itself.")


def _join(base: str, loc: str) -> str:
    try:
        return ada_url.join_url(base, loc)
    except ValueError:
        return ""
