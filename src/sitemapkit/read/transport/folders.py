"""A tree in a folder, on a disk or in a bucket. It never leads to a file outside that folder."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.errors import ConfigError
from sitemapkit.read import faults
from sitemapkit.read.batch import SitemapFile
from sitemapkit.read.transport.compression import ReadingStopped
from sitemapkit.storage.place import Place
from sitemapkit.web.links import join


class FolderSite(ABC):
    """Maps the public addresses that indexes list to the files beside them."""

    size_limit = faults.MAX_FILE_BYTES
    guess_from = 200

    def __init__(self, place: Place, starts: Sequence[str], base_url: str | None) -> None:
        self.place, self._starts = place, starts
        self.base_url = base_url and join(base_url.rstrip("/") + "/", ".")
        if base_url and not self.base_url:
            raise ConfigError("--base-url must be a full address, such as https://example.com/.")

    def roots(self) -> list[SitemapFile]:
        """Return the files to start from."""
        return [
            SitemapFile(self.place.address(name), self.base_url and self.base_url + quote(name))
            for name in self._starts
        ]

    def locate(self, parent: SitemapFile, locs: Sequence[str]) -> Iterator[SitemapFile | None]:
        """Yield each listed file, or None for one outside the tree."""
        if self.base_url is None:
            self.base_url = self._guess_base(parent, locs)
        base = self.base_url
        for loc in locs:
            url = join(parent.url or base, loc) or ""
            address, known = self._under(base, url), not url.startswith(NOWHERE)
            yield SitemapFile(address, url if known else None) if address else None

    def close(self) -> None:  # noqa: B027
        """Nothing is held open."""

    @abstractmethod
    def _address(self, name: str) -> str | None:
        """Return the address of a name, which may have slashes, if it stays inside the folder."""

    @abstractmethod
    def _is_another_file(self, address: str, parent: SitemapFile) -> bool: ...

    def _under(self, base: str, url: str) -> str | None:
        name = unquote(url.partition("?")[0].partition("#")[0].removeprefix(base))
        return self._address(name) if url.startswith(base) else None

    def _guess_base(self, parent: SitemapFile, locs: Sequence[str]) -> str:
        """Take the address under which the most listed files exist; the shortest on a tie."""
        hits: Counter[str] = Counter()
        for url in (join(NOWHERE, loc) or "" for loc in locs[: self.guess_from]):
            parts = url.partition("?")[0].split("/")
            for length in range(3, len(parts) if url.startswith("http") else 0):
                base = "/".join(parts[:length]) + "/"
                address = self._under(base, url)
                hits[base] += bool(address and self._is_another_file(address, parent))
        return max(hits, key=lambda base: (hits[base], -len(base)), default=NOWHERE)


def unread(file: SitemapFile, error: OSError) -> ReadingStopped:
    """Describe a failure to open a file."""
    reason = error.strerror or str(error).removeprefix(f"{file.address}: ")
    listed = f" (listed as {file.url})" if file.parent and file.url else ""
    return ReadingStopped(faults.FILE_UNREAD, reason + listed)
