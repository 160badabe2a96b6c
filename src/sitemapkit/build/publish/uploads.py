"""The output folder in a bucket, where each upload replaces a file whole or not at all."""

import contextlib
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from sitemapkit.build.publish.folder import STAGE
from sitemapkit.build.publish.lease import Lease
from sitemapkit.core.drafts import note_published
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import FILES_UPLOADED, Progress
from sitemapkit.storage.bucket import Bucket
from sitemapkit.storage.place import Conflict

UPLOADS_AT_ONCE = 8


class Uploads:
    """A `Destination`. It checks its lease before each change."""

    def __init__(self, place: Bucket, stage: Path, lease: Lease, progress: Progress) -> None:
        self.place, self.stage = place, stage
        self._lease, self._progress = lease, progress
        self._uploaded = 0

    @cached_property
    def shared_stage(self) -> Bucket:
        """Each run has its own, so that the last tasks of a dead run cannot write in it."""
        return self.place.within(STAGE).within(self._lease.token)

    def seal(self, drafts: Iterable[Path | str], modified_ns: int) -> None:
        """A store dates its files itself, and makes each durable as it arrives."""
        for _ in drafts:  # they may be written as they are drawn
            pass

    def put(self, drafts: Mapping[str, Path | str]) -> None:
        """Upload a step's files side by side, and return when all have arrived."""
        for _ in ordered_map(self._put, drafts.items(), UPLOADS_AT_ONCE):
            self._uploaded += 1
            self._progress(FILES_UPLOADED, self._uploaded)

    def remove(self, names: Iterable[str]) -> None:
        """Delete files that no index lists any more."""
        for name in names:
            self._lease.check()
            self.place.delete(name)
            note_published(name)

    def _put(self, item: tuple[str, Path | str]) -> None:
        self._upload(*item)
        note_published(item[0])

    def _upload(self, name: str, draft: Path | str) -> None:
        if isinstance(draft, str):
            self._lease.check()
            self.place.copy(f"{STAGE}/{self._lease.token}/{draft}", name)
            return
        # Should the upload outlast the lease, it cannot replace what the next holder wrote.
        mode = self.place.as_it_is(name)
        self._lease.check()
        try:
            self.place.write(name, draft, mode)
        except Conflict:
            if self.place.read(name) != draft.read_bytes():  # else a retry met its first attempt
                raise


@contextlib.contextmanager
def leased(place: Bucket, dry_run: bool, progress: Progress) -> Iterator[Uploads]:
    """Hold the folder for one run. A dry run takes no lease, and so can write nothing."""
    lease = Lease(place, progress)
    with (
        contextlib.nullcontext() if dry_run else lease,
        tempfile.TemporaryDirectory(prefix="sitemapkit-") as stage,
    ):
        try:
            yield Uploads(place, Path(stage), lease, progress)
        finally:
            if not dry_run:
                with contextlib.suppress(OSError):  # the next run clears what is left
                    lease.check()
                    place.within(STAGE).clear()
