"""A tree in a bucket. Like one on a disk, it never leads to a file outside its folder."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import IO
from urllib.parse import quote, unquote

from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.mark import TOP_INDEX, TOP_INDEX_NAME
from sitemapkit.reader import faults, local
from sitemapkit.reader.batch import SitemapFile
from sitemapkit.reader.unpack import ReadingStopped
from sitemapkit.storage.bucket import Bucket
from sitemapkit.storage.place import StoreError

_GUESS_FROM = 20


class StoredSite(local.LocalSite):
    """Maps the public addresses that indexes list to the objects beside them."""

    def __init__(self, place: Bucket, base_url: str | None, fetching: Fetching) -> None:
        super().__init__("-", base_url)
        self.workers = fetching.concurrency
        self._listing = cache(Bucket.listing)
        try:
            self._bucket, self._names = self._find_start(place)
        except StoreError as error:
            raise SourceError(str(error)) from None

    def roots(self) -> list[SitemapFile]:
        """Return the files to start from."""
        return [
            SitemapFile(self._bucket.address(name), self.base_url and self.base_url + quote(name))
            for name in self._names
        ]

    def identity(self, file: SitemapFile) -> str:
        """Return what two listings of one file have in common."""
        return file.address

    def locate(self, parent: SitemapFile, locs: Sequence[str]) -> Iterator[SitemapFile | None]:
        """Yield each listed file, or None for one that lies outside the tree."""
        if self.base_url is None:
            self.base_url = self._guess_base(parent, locs)
        base = self.base_url
        for loc in locs:
            url = local._join(parent.url or base, loc)
            name, known = _name(url, base), not url.startswith(local._UNKNOWN_SITE)
            yield SitemapFile(self._bucket.address(name), url if known else None) if name else None

    def open(self, file: SitemapFile) -> IO[bytes]:
        """Download a file."""
        copy = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115
        try:
            for chunk in self._bucket.stream(file.address.removeprefix(self._bucket.address())):
                copy.write(chunk)
        except OSError as error:
            copy.close()
            reason = error.strerror or str(error).removeprefix(f"{file.address}: ")
            listed = f" (listed as {file.url})" if file.parent and file.url else ""
            raise ReadingStopped(faults.FILE_UNREAD, reason + listed) from error
        copy.seek(0)
        return copy

    def _find_start(self, place: Bucket) -> tuple[Bucket, list[str]]:
        """Only a listing tells whether an address is a folder or a file."""
        names = self._listing(place)
        if TOP_INDEX in names:
            tops = filter(None, map(TOP_INDEX_NAME.fullmatch, names))
            numbered = sorted((int(name["number"] or 1), name[0]) for name in tops)
            ours = numbered[1:] and b"<!-- sitemapkit " in place.read(TOP_INDEX, size=200)
            return place, [name for _, name in numbered] if ours else [TOP_INDEX]
        for name in local._OTHER_INDEX_NAMES:
            if name in names:
                return place, [name]
        if names or not place.prefix:
            raise SourceError(
                f"{place.address()} holds no {TOP_INDEX}. Give the address of the sitemap itself."
            )
        above, _, name = place.address()[:-1].rpartition("/")
        if name not in self._listing(folder := Bucket.at(above)):
            raise SourceError(f"{folder.address(name)}: no such file or folder.")
        return folder, [name]

    def _guess_base(self, parent: SitemapFile, locs: Sequence[str]) -> str:
        """Take the address under which the most listed files exist; the shortest on a tie."""
        hits: Counter[str] = Counter()
        for url in (local._join(local._UNKNOWN_SITE, loc) for loc in locs[:_GUESS_FROM]):
            parts = url.partition("?")[0].split("/")
            for length in range(3, len(parts) if url.startswith("http") else 0):
                base = "/".join(parts[:length]) + "/"
                name = _name(url, base)
                hits[base] += bool(name and self._is_another_file(name, parent))
        return max(hits, key=lambda base: (hits[base], -len(base)), default=local._UNKNOWN_SITE)

    def _is_another_file(self, name: str, parent: SitemapFile) -> bool:
        folder, _, last = name.rpartition("/")
        listing = self._listing(self._bucket.within(folder) if folder else self._bucket)
        return last in listing and self._bucket.address(name) != parent.address


def _name(url: str, base: str) -> str | None:
    """Return the object's name within the folder, if the address stays inside that."""
    name = unquote(url.partition("?")[0].partition("#")[0].removeprefix(base))
    is_plain = name.isprintable() and not {"", ".", ".."} & set(name.split("/"))
    return name if url.startswith(base) and is_plain else None
