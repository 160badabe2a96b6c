"""Where the store is, and the lock that lets one run at a time use a property's quota."""

import contextlib
import hashlib
import os
import sqlite3
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.mark import TOP_INDEX, find_mark


def private_folder() -> Path:
    """Return the user's own folder for the login and the default store."""
    home = os.environ.get("APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME")
    return Path(home or Path.home() / ".config") / "sitemapkit"


def store_path(given: Address | None, tree: Address = "") -> Path:
    """Return where the store is, unless that is somewhere public."""
    path = Path(given or private_folder() / "coverage.sqlite")
    served = Path(tree).resolve() if tree and os.path.isdir(tree) else None  # noqa: PTH112
    for folder in path.resolve().parents:
        if folder == served or _holds_our_tree(folder):
            raise ConfigError(
                f"The store {path} would be in the published folder {folder}, where anyone could "
                "download it. Pass --store with a place outside that folder."
            )
    return path


@contextlib.contextmanager
def run_lock(store: Path, site: str, on_wait: Callable[[], None]) -> Iterator[None]:
    """Let one run at a time ask about a site, or both would ask about the same URLs.

    The lock is an empty database, since SQLite's locks are portable and end with a kill.
    """
    name = hashlib.sha256(os.fsencode(store.resolve()) + site.encode()).hexdigest()[:16]
    path = private_folder() / "locks" / name
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError, sqlite3.Error):  # a home may be read-only
            path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            lock = stack.enter_context(contextlib.closing(sqlite3.connect(path, timeout=0.2)))
            while not _try_lock(lock):
                on_wait()
        yield


def _holds_our_tree(folder: Path) -> bool:
    try:
        with (folder / TOP_INDEX).open("rb") as index:
            return find_mark(index.read(500), index.name) is not None
    except OSError:
        return False


def _try_lock(lock: sqlite3.Connection) -> bool:
    try:
        lock.execute("BEGIN IMMEDIATE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True
