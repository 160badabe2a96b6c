"""Files that are still being written. Importing this loads no engine."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import Path

_unfinished: set[Path] = set()
published = threading.Event()
"""Set once this process has replaced or deleted a sitemap, so that a later failure can say so."""


@contextlib.contextmanager
def beside(target: Path) -> Iterator[Path]:
    """Give a free name in the folder of `target`, and leave nothing under it."""
    draft = target.with_name(f".{target.name}.sitemapkit")
    draft.unlink(missing_ok=True)  # what a killed run left
    _unfinished.add(draft)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
        _unfinished.discard(draft)


def discard() -> None:
    """Delete every draft, for a process that must end without unwinding."""
    for draft in list(_unfinished):
        with contextlib.suppress(OSError):
            draft.unlink()


def note_published(name: str) -> None:
    """Record that a file of the output folder has changed. Only sitemaps and indexes count."""
    if name.endswith((".xml", ".xml.gz")):
        published.set()
