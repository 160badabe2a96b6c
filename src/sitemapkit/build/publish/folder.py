"""The output folder: one run at a time, and files that appear whole or not at all."""

import contextlib
import os
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from sitemapkit.core.drafts import note_published
from sitemapkit.core.errors import BusyError, PublishError
from sitemapkit.core.parallel import bundled, ordered_map
from sitemapkit.storage.disk import Disk

STAGE = ".sitemapkit-stage"
# Cron's umask often hides files from the web server.
FILE_MODE = 0o644
FOLDER_MODE = 0o755
_SYNC_BYTES = 64 << 10
_SYNCERS = 16  # a disk commits many files at once


class Folder:
    """A `Destination`. Files are made in `stage`, on the same disk, and renamed into place."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.place = Disk(path)

    @cached_property
    def stage(self) -> Path:
        """A private folder, made when it is first needed."""
        (self.path / STAGE).mkdir(mode=0o700)
        return self.path / STAGE

    @property
    def shared_stage(self) -> Disk:
        """Other machines see the same stage, if the disk is shared."""
        return Disk(self.stage)

    def seal(self, drafts: Iterable[Path | str], modified_ns: int) -> None:
        """Make drafts readable and durable, before any of them is put in place."""

        def sync(bundle: list[Path]) -> None:
            for draft in bundle:
                draft.chmod(FILE_MODE)
                os.utime(draft, ns=(modified_ns, modified_ns))
                with draft.open("r+b", buffering=0) as file:
                    os.fsync(file.fileno())

        bundles = bundled(map(self._path, drafts), lambda path: path.stat().st_size, _SYNC_BYTES)
        for _ in ordered_map(sync, bundles, _SYNCERS):
            pass

    def put(self, drafts: Mapping[str, Path | str]) -> None:
        """Rename drafts into place in their order, and make that durable before going on."""
        for name, draft in drafts.items():
            self._path(draft).replace(self.path / name)
            note_published(name)
        if drafts and sys.platform != "win32":
            with _opened(self.path) as descriptor:
                os.fsync(descriptor)

    def remove(self, names: Iterable[str]) -> None:
        """Delete files that no index lists any more."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
            note_published(name)

    def _path(self, draft: Path | str) -> Path:
        return draft if isinstance(draft, Path) else self.stage / draft


@contextlib.contextmanager
def locked(path: Path) -> Iterator[Folder]:
    """Hold the folder for one run. A run that fails leaves no folder that it made."""
    missing = [each for each in (path, *path.parents) if not each.exists()]
    with contextlib.ExitStack() as stack:
        try:
            path.mkdir(parents=True, exist_ok=True)
            for made in missing:
                made.chmod(FOLDER_MODE | made.stat().st_mode & stat.S_ISGID)
            stack.enter_context(_lock(path))
        except (BlockingIOError, TimeoutError):
            raise BusyError(
                f"Another sitemapkit run is working in {path}. "
                "Run again when it has ended, or give it time with --wait."
            ) from None
        except OSError as error:
            raise PublishError(
                f"Cannot use {path} as --out: {error.strerror}. Give a writable folder."
            ) from error
        _clear_leftover(path / STAGE)
        try:
            yield Folder(path)
        finally:
            shutil.rmtree(path / STAGE, ignore_errors=True)
            with contextlib.suppress(OSError):
                for made in missing:
                    made.rmdir()


def _clear_leftover(stage: Path) -> None:
    shutil.rmtree(stage, ignore_errors=True)
    if os.path.lexists(stage):
        owner = f"user {stage.lstat().st_uid}"
        if sys.platform != "win32":
            with contextlib.suppress(KeyError, OSError):
                owner = stage.owner()
        raise PublishError(
            f"A run that was killed left {stage}, which belongs to {owner} and cannot be deleted "
            "by this user. Delete it as its owner, then run again."
        )


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def _lock(path: Path) -> Iterator[None]:
    """The system frees the lock when its process dies, and no lock file is in the web root."""
    if sys.platform == "win32":
        import hashlib
        import tempfile

        from filelock import FileLock

        name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
        with FileLock(Path(tempfile.gettempdir(), f"sitemapkit-{name}.lock"), timeout=0):
            yield
    else:
        import fcntl

        with _opened(path) as descriptor:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
