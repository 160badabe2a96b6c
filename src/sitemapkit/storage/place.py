"""What a run needs of a folder, wherever it is."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Protocol

from sitemapkit.core.errors import PublishError


class StoreError(PublishError, OSError):
    """Object storage refused a request, or did not answer it."""


class Conflict(StoreError):
    """The condition of a write did not hold."""


class Stat(NamedTuple):
    """What has a name in a folder. Only on a disk can it be something other than a file."""

    size: int
    modified_ns: int
    is_file: bool = True


class Place(Protocol):
    """A folder. Any thread may use it, and any process: it can be pickled.

    Two that are equal are the same folder. A failure is an OSError.
    """

    @property
    def local(self) -> Path | None:
        """Its path, if it is on a disk."""

    def address(self, name: str = "") -> str:
        """Return what the user would call the folder, or a file in it."""

    def within(self, name: str) -> "Place":
        """Return a folder inside this one."""

    def names(self, prefix: str) -> list[str]:
        """Return, sorted, the files directly in the folder whose names start with the prefix."""

    def stats(self, names: Iterable[str]) -> dict[str, Stat]:
        """Describe those of the names that exist."""

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        """Return a file's bytes, or at most `size` of them."""

    def write(self, name: str, content: bytes | Path) -> None:
        """Store a file that no one is reading yet."""

    def clear(self) -> None:
        """Delete the folder and all that it holds."""
