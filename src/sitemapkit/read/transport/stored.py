"""A tree in a bucket."""

import tempfile
from functools import cache
from typing import IO

from sitemapkit.core.errors import SourceError
from sitemapkit.core.fetching import Fetching
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.folders import FolderSite, unread
from sitemapkit.read.transport.top_indexes import top_indexes
from sitemapkit.storage.bucket import Bucket
from sitemapkit.storage.place import StoreError


class StoredSite(FolderSite):
    """Downloads the files of a tree in a bucket."""

    place: Bucket
    guess_from = 20  # each may cost a listing

    def __init__(self, place: Bucket, base_url: str | None, fetching: Fetching) -> None:
        self.workers = fetching.concurrency
        self._listing = cache(Bucket.listing)
        try:
            super().__init__(*self._find_start(place), base_url)
        except StoreError as error:
            raise SourceError(str(error)) from None

    def identity(self, file: SitemapFile) -> str:
        """Return what two listings of one file have in common."""
        return file.address

    def open(self, file: SitemapFile) -> IO[bytes]:
        """Download a file."""
        copy = tempfile.SpooledTemporaryFile(4 << 20)  # noqa: SIM115
        try:
            for chunk in self.place.stream(file.address.removeprefix(self.place.address())):
                copy.write(chunk)
        except OSError as error:
            copy.close()
            raise unread(file, error) from error
        copy.seek(0)
        return copy

    def _find_start(self, place: Bucket) -> tuple[Bucket, list[str]]:
        """Only a listing tells whether an address is a folder or a file."""
        if (names := self._listing(place)) or not place.prefix:
            return place, top_indexes(place, names)
        above, _, name = place.address()[:-1].rpartition("/")
        if name not in self._listing(folder := Bucket.at(above)):
            raise SourceError(f"{folder.address(name)}: no such file or folder.")
        return folder, [name]

    def _address(self, name: str) -> str | None:
        is_plain = name.isprintable() and not {"", ".", ".."} & set(name.split("/"))
        return self.place.address(name) if is_plain else None

    def _is_another_file(self, address: str, parent: SitemapFile) -> bool:
        folder, _, name = address.removeprefix(self.place.address()).rpartition("/")
        listing = self._listing(self.place.within(folder) if folder else self.place)
        return name in listing and address != parent.address
