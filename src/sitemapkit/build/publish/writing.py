"""Writes the files of URLs that a plan changes, as drafts."""

import contextlib
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from sitemapkit.build.plan.filling import PlannedFile
from sitemapkit.build.plan.placement import Assignment, Plan
from sitemapkit.build.previous.published import Published
from sitemapkit.build.publish import compression
from sitemapkit.build.publish.destination import Destination, Staged
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.core.spill import Piece


def write_files(
    files: Mapping[int, PlannedFile],
    plan: Plan,
    store: EntryStore,
    previous: Published,
    folder: Destination,
) -> Iterator[tuple[int, Staged, int]]:
    """Yield the id, the draft and the checksum of each file, as it becomes complete."""
    spill, old = store.spill, previous.files
    stage = folder.shared_stage if spill.is_shared else folder.stage

    def cut(item: int | Assignment) -> Iterable[Piece]:
        if isinstance(item, int):
            return [(item, text) for text in previous.untouched(old[item])]
        return item.lines(spill, files)

    def join(pieces: Iterator[Piece]) -> Iterator[tuple[int, Staged, int]]:
        with (
            contextlib.nullcontext(stage)
            if isinstance(stage, Path)
            else tempfile.TemporaryDirectory()
        ) as here:

            @cache
            def draft(id: int) -> compression.OpenFile:
                file = files[id]
                return compression.OpenFile(
                    id, file.slug, Path(here, file.name), file.header, file.size
                )

            for whole in compression.write(((draft(id), text) for id, text in pieces), len(files)):
                staged: Staged = whole.path
                if not isinstance(stage, Path):
                    # No two attempts share a name, so a late one cannot spoil the one that counts.
                    staged = f"{uuid.uuid4().hex}-{whole.path.name}"
                    stage.write(staged, whole.path)
                    whole.path.unlink()
                yield whole.id, staged, whole.checksum

    carried = [id for id in files if id < len(old) and old[id].untouched.urls]
    items: list[int | Assignment] = [*carried, *plan.assignments]
    return spill.collate(cut, items, join)
