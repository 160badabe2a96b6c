"""Where a run publishes: files are staged, sealed, and then put in place step by step."""

import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Protocol

from sitemapkit.build.publish.folder import Folder, locked
from sitemapkit.core.progress import Progress, silent
from sitemapkit.storage.addresses import bucket_at
from sitemapkit.storage.place import Place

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
        """Make drafts ready, before any of them is put in place."""

    def put(self, drafts: Mapping[str, Staged]) -> None:
        """Publish one step's drafts, in any order, each whole or not at all."""

    def remove(self, names: Iterable[str]) -> None:
        """Delete files that no index lists any more, in their order."""


def holding(
    place: Place, dry_run: bool, progress: Progress = silent
) -> contextlib.AbstractContextManager[Destination]:
    """Keep other runs out of a place. A dry run only reads, and so keeps no one out."""
    if place.local:
        return contextlib.nullcontext(Folder(place.local)) if dry_run else locked(place.local)

    from sitemapkit.build.publish.uploads import leased

    return leased(bucket_at(place.address()), dry_run, progress)
