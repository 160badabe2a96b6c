"""Where a run publishes: files are staged, sealed, and then put in place step by step."""

import contextlib
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from sitemapkit.build.publish.folder import Folder, locked
from sitemapkit.core.errors import BusyError
from sitemapkit.core.progress import WAITING, Progress, silent
from sitemapkit.storage.addresses import bucket_at
from sitemapkit.storage.place import Place

_RETRY_SECONDS = 0.1

Staged = Path | str
"""A file in `stage`, or the name of one in `shared_stage`."""


class Destination(Protocol):
    """Both stages are made when they are first needed, and cleared when the run ends."""

    @property
    def place(self) -> Place: ...

    @property
    def stage(self) -> Path:
        """A private folder on this machine."""

    @property
    def shared_stage(self) -> Place:
        """Where other machines write drafts. A draft's name ends as its file's name does."""

    def seal(self, drafts: Iterable[Staged], modified_ns: int) -> None:
        """Take each draft as it comes and make it ready, before any of them is put in place."""

    def put(self, drafts: Mapping[str, Staged]) -> None:
        """Publish one step's drafts, in any order, each whole or not at all."""

    def remove(self, names: Iterable[str]) -> None:
        """Delete files that no index lists any more, in their order."""


@contextlib.contextmanager
def holding(
    place: Place, dry_run: bool, progress: Progress = silent, wait: float = 0
) -> Iterator[Destination]:
    """Keep other runs out of a place, after waiting up to `wait` seconds for them to leave.

    A dry run only reads, and so keeps no one out.
    """
    started = time.monotonic()
    with contextlib.ExitStack() as stack:
        while True:
            try:
                folder = stack.enter_context(_held(place, dry_run, progress))
                break
            except BusyError:
                if (waited := time.monotonic() - started) >= wait:
                    raise
            progress(WAITING, int(waited))
            time.sleep(min(_RETRY_SECONDS, wait - waited))
        yield folder


def _held(
    place: Place, dry_run: bool, progress: Progress
) -> contextlib.AbstractContextManager[Destination]:
    if place.local:
        return contextlib.nullcontext(Folder(place.local)) if dry_run else locked(place.local)

    from sitemapkit.build.publish.uploads import leased

    return leased(bucket_at(place.address()), dry_run, progress)
