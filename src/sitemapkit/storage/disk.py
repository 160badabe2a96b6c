"""A folder on a disk."""

import contextlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from stat import S_ISDIR, S_ISLNK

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
        with (
            contextlib.suppress(FileNotFoundError, NotADirectoryError),
            os.scandir(self.local) as found,
        ):
            return sorted(
                each.name for each in found if each.name.startswith(prefix) and each.is_file()
            )
        return []

    def stats(self, names: Iterable[str]) -> dict[str, Stat]:
        found = {}
        for name in names:
            path = f"{self.local}/{name}"  # pathlib would take longer than the disk
            with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                stat = os.lstat(path)
                if S_ISLNK(stat.st_mode) and Path(path).exists():
                    stat = Path(path).stat()
                found[name] = Stat(stat.st_size, stat.st_mtime_ns, not S_ISDIR(stat.st_mode))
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
