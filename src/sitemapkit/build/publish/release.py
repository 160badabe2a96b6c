"""Writes a change's files, and puts them in place in an order that is always safe.

1. Files from which no URL moves to another, and bridges.
2. If needed, interim indexes that list the old files and the new.
3. Files from which URLs move.
4. The final indexes.
5. Files that nothing lists any more are deleted.
"""

import time
from datetime import UTC, datetime
from pathlib import Path

from sitemapkit.build.options import fixed_clock
from sitemapkit.build.preparing import Change
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.publish.destination import Destination, Staged
from sitemapkit.build.publish.writing import write_files
from sitemapkit.build.xml.documents import Listed
from sitemapkit.core.progress import FILES_WRITTEN, Progress

_LARGE_FILE_BYTES = 1 << 20


class Release:
    """One change of a folder. Nothing that is published changes before `commit`."""

    def __init__(self, folder: Destination, change: Change) -> None:
        plan, previous = change.plan, change.old.previous
        self._folder, self._plan, self._indexes = folder, plan, change.indexes
        self._live, self._previous = change.old.live, previous
        self._store, self._stale = change.new.store, change.stale
        self._now_ns, self._epoch = time.time_ns(), fixed_clock()
        self._listed = {f.name: self._as_before(f) for f in previous.files if not f.damaged}
        self._listed |= {
            address: Listed(address, date) for address, date in previous.added_by_hand.items()
        }
        self._before = dict(self._listed)
        self._drafts: dict[str, Staged] = {}
        self._steps: list[dict[str, Staged]] = []
        self.temporary = [bridge.name for bridge in plan.bridges]
        """Files that exist only while the change is under way."""
        self.published = 0
        """How many files the finished steps have put in place."""
        self._has_begun = False

    def preview(self) -> list[str]:
        """Return the names of the files that would be written."""
        names = [p.name for p in self._plan.files if p.changed or p.name not in self._live.stats]
        planned = {p.name: Listed(p.name, "new", 0) for p in self._plan.files if p.changed}
        indexes = self._indexes.render(self._listed | planned)
        return names + [
            name for name, content in indexes.items() if not self._is_live(name, content)
        ]

    def stage(self, progress: Progress) -> int:
        """Write and sync everything, so that a full disk is met before the first rename.

        Return how many files of URLs were written.
        """
        self._stage_files(progress)
        sealed = set(self._drafts.values())
        self._copy_unchanged()
        plan, previous = self._plan, self._previous
        live = previous.is_live and previous is self._live
        losing_urls = [file.name for file in plan.files if live and file.id in plan.losing_urls]
        self._steps.append(
            {name: path for name, path in self._drafts.items() if name not in losing_urls}
        )
        current: dict[str, bytes] = {}
        several_tops = len(self._indexes.tops) > 1 or len(previous.listed) > self._indexes.capacity
        if losing_urls or (
            live and several_tops and any(n not in previous.listed for n in self._drafts)
        ):
            meanwhile = self._listed | {
                name: self._before.get(name, self._listed[name]) for name in losing_urls
            }
            interim = self._indexes.render(meanwhile, interim=True)
            self.temporary += [name for name in interim if name not in self._indexes.names()]
            self._steps += self._stage_indexes(interim, current, ".interim")
            self._steps.append({name: self._drafts[name] for name in losing_urls})
        self._steps += self._stage_indexes(self._indexes.render(self._listed), current, "")
        drafts = (draft for step in self._steps for draft in step.values())
        self._folder.seal((draft for draft in drafts if draft not in sealed), self._now_ns)
        return len(self._drafts)

    def commit(self) -> list[str]:
        """Put the staged files in place, and return the names of those that stay."""
        self._has_begun = True
        for step in self._steps:
            self._folder.put(step)
            self.published += len(step)
        names = dict.fromkeys(name for step in self._steps for name in step)
        return [name for name in names if name not in self.temporary]

    def remove_old_files(self) -> None:
        """Delete the files that no index lists any more."""
        self._folder.remove([*reversed(self.temporary), *self._stale])

    def has_changed(self) -> bool:
        """After a failure, tell whether anything published has changed, or may have."""
        if self.published or not self._has_begun:
            return bool(self.published)
        place, before = self._folder.place, self._live.stats
        drafts = next(filter(None, self._steps), {})
        try:
            after = place.stats([*drafts, *self._stale])
            # A bucket's times are too coarse to show a file of the same size.
            return any(
                after.get(name) != before.get(name) for name in (*drafts, *self._stale)
            ) or any(
                not isinstance(draft, Path) or self._is_live(name, draft.read_bytes())
                for name, draft in drafts.items()
                if not place.local
            )
        except OSError:
            return True

    def _stage_files(self, progress: Progress) -> None:
        changed = {p.id: p for p in (*self._plan.files, *self._plan.bridges) if p.changed}

        def note(written: tuple[int, Staged, int]) -> Staged:
            id, draft, checksum = written
            name = changed[id].name
            self._drafts[name] = draft
            self._listed[name] = Listed(name, self._date(self._now_ns), checksum)
            progress(FILES_WRITTEN, len(self._drafts))
            return draft

        if changed:
            drafts = write_files(changed, self._plan, self._store, self._previous, self._folder)
            # Large files are synced while the next are compressed. Small ones are quicker together.
            are_large = sum(p.size for p in changed.values()) > len(changed) * _LARGE_FILE_BYTES
            noted = map(note, drafts)
            self._folder.seal(noted if are_large else list(noted), self._now_ns)
        assert len(self._drafts) == len(changed), "a file did not get the bytes planned for it"
        self._drafts = {file.name: self._drafts[file.name] for file in changed.values()}

    def _copy_unchanged(self) -> None:
        """Copy the files that stay as they are, if the previous tree is elsewhere."""
        for file in self._plan.files:
            if file.changed or self._previous is self._live:
                continue
            content = self._previous.place.read(file.name)
            if not self._is_live(file.name, content):
                draft = self._drafts[file.name] = self._folder.stage / file.name
                draft.write_bytes(content)

    def _stage_indexes(
        self, indexes: dict[str, bytes], current: dict[str, bytes], suffix: str
    ) -> list[dict[str, Staged]]:
        """Stage those that differ from what will be live by then. Each top index is a step."""
        sections: dict[str, Staged] = {}
        steps = [sections]
        of_sections = {name for each in self._indexes.by_section.values() for name in each}
        for name, content in indexes.items():
            if not (current[name] == content if name in current else self._is_live(name, content)):
                current[name] = content
                draft = self._folder.stage / (name + suffix)
                draft.write_bytes(content)
                if name in of_sections:
                    sections[name] = draft
                else:
                    steps.append({name: draft})
        return steps

    def _is_live(self, name: str, content: bytes) -> bool:
        stat = self._live.stats.get(name)
        return bool(stat and stat.size == len(content) and self._live.place.read(name) == content)

    def _as_before(self, file: PublishedFile) -> Listed:
        """If no index has a date for this content, use the file's own time."""
        lastmod = file.lastmod or self._date(self._previous.stats[file.name].modified_ns)
        # With its checksum listed, the next run would take a file edited by hand for intact.
        return Listed(file.name, lastmod, 0 if file.stale else file.checksum)

    def _date(self, time_ns: int) -> str:
        seconds = min(time_ns, self._now_ns) // 10**9 if self._epoch is None else self._epoch
        return datetime.fromtimestamp(seconds, UTC).isoformat()
