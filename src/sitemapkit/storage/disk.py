"""A folder on a disk."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from sitemapkit.storage.place import Stat


class Disk:
    """A `Place`."""

    def __init__(self, path: Path) -> None:
        self.local = path

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Disk) and self._real() == other._real()

    def __hash__(self) -> int:
        return hash(self._real())

    def __reduce__(self) -> tuple[type["Disk"], tuple[Path]]:
        return Disk, (self.local.absolute(),)  # another process has another working folder

    def address(self, name: str = "") -> str:
        return str(self.local / name)

    def within(self, name: str) -> "Disk":
        return Disk(self.local / name)

    def names(self, prefix: str) -> list[str]:
        return sorted(path.name for path in self.local.glob(prefix + "*") if path.is_file())

    def stats(self, names: Iterable[str]) -> dict[str, Stat]:
        found = {}
        for name in names:
            path = self.local / name
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                stat = path.stat(follow_symlinks=path.exists())
                found[name] = Stat(stat.st_size, stat.st_mtime_ns, not path.is_dir())
        return found

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        with (self.local / name).open("rb") as file:
            file.seek(start)
            return file.read(size)

    def write(self, name: str, content: bytes | Path) -> None:
        if isinstance(content, Path):
            shutil.copyfile(content, self.local / name)
        else:
            (self.local / name).write_bytes(content)

    def clear(self) -> None:
        shutil.rmtree(self.local, ignore_errors=True)

    def _real(self) -> str:
        return os.path.realpath(self.local)
