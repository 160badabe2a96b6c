"""Stages a plan's files, then puts them in place in an order that is safe at every instant.

1. Files that hand no URL to another, and bridges.
2. If needed, interim indexes that list the old files and the new.
3. Files that give URLs up.
4. The final indexes.
5. Files that nothing lists any more are deleted.
"""

import time
from datetime import UTC, datetime
from pathlib import Path

from sitemapkit.build.ledger.ledger import Ledger
from sitemapkit.build.plan.indexes import Indexes
from sitemapkit.build.plan.placement import Plan
from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import PublishedFile
from sitemapkit.build.publish.destination import Destination, Staged
from sitemapkit.build.publish.writing import write_parts
from sitemapkit.build.target import fixed_clock
from sitemapkit.build.xml.documents import Listed
from sitemapkit.core.progress import Progress


class Release:
    """One change of a folder. Nothing that is published changes before `commit`."""

    def __init__(
        self,
        folder: Destination,
        plan: Plan,
        indexes: Indexes,
        previous: Published,
        live: Published,
    ) -> None:
        self._live = live
        self._folder, self._plan, self._indexes, self._previous = folder, plan, indexes, previous
        self._now_ns, self._epoch = time.time_ns(), fixed_clock()
        self._old = {file.name: file for file in previous.files if not file.damaged}
        self._listed = {name: self._as_before(file) for name, file in self._old.items()}
        self._listed |= {guest: Listed(guest, date) for guest, date in previous.guests.items()}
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
        names = [p.name for p in self._plan.parts if p.changed or p.name not in self._live.stats]
        planned = {p.name: Listed(p.name, "new", 0) for p in self._plan.parts if p.changed}
        indexes = self._indexes.render(self._listed | planned)
        return names + [
            name for name, content in indexes.items() if not self._is_live(name, content)
        ]

    def stage(self, ledger: Ledger, progress: Progress) -> None:
        """Write and sync everything, so that a full disk is met before the first rename."""
        self._stage_parts(ledger, progress)
        plan, previous = self._plan, self._previous
        live = previous.is_live and previous is self._live
        givers = [part.name for part in plan.parts if live and part.id in plan.givers]
        self._steps.append(
            {name: path for name, path in self._drafts.items() if name not in givers}
        )
        current: dict[str, bytes] = {}
        several_tops = len(self._indexes.tops) > 1 or len(previous.listed) > self._indexes.capacity
        if givers or (
            live and several_tops and any(n not in previous.listed for n in self._drafts)
        ):
            meanwhile = self._listed | {
                name: self._before.get(name, self._listed[name]) for name in givers
            }
            interim = self._indexes.render(meanwhile, interim=True)
            self.temporary += [name for name in interim if name not in self._indexes.names()]
            self._steps += self._stage_indexes(interim, current, ".interim")
            self._steps.append({name: self._drafts[name] for name in givers})
        self._steps += self._stage_indexes(self._indexes.render(self._listed), current, "")
        self._folder.seal((path for step in self._steps for path in step.values()), self._now_ns)

    def commit(self) -> list[str]:
        """Put the staged files in place, and return the names of those that stay."""
        self._has_begun = True
        for step in self._steps:
            self._folder.put(step)
            self.published += len(step)
        names = dict.fromkeys(name for step in self._steps for name in step)
        return [name for name in names if name not in self.temporary]

    def remove(self, stale: list[str]) -> None:
        """Delete the files that no index lists any more."""
        self._folder.remove([*reversed(self.temporary), *stale])

    def has_changed(self, stale: list[str]) -> bool:
        """After a failure, tell whether anything published has changed, or may have."""
        if self.published or not self._has_begun:
            return bool(self.published)
        place, before = self._folder.place, self._live.stats
        drafts = next(filter(None, self._steps), {})
        try:
            after = place.stats([*drafts, *stale])
            # A bucket's times are too coarse to show a file of the same size.
            return any(after.get(name) != before.get(name) for name in (*drafts, *stale)) or any(
                not isinstance(draft, Path) or self._is_live(name, draft.read_bytes())
                for name, draft in drafts.items()
                if not place.local
            )
        except OSError:
            return True

    def _stage_parts(self, ledger: Ledger, progress: Progress) -> None:
        changed = {p.id: p for p in (*self._plan.parts, *self._plan.bridges) if p.changed}
        if changed:
            drafts = write_parts(changed, self._plan, ledger, self._previous, self._folder)
            for count, (id, draft, checksum) in enumerate(drafts, 1):
                name = changed[id].name
                self._drafts[name] = draft
                self._listed[name] = Listed(name, self._date(self._now_ns), checksum)
                progress(f"of {len(changed):,} files written", count)
        assert len(self._drafts) == len(changed), "a file did not get the bytes planned for it"
        self._drafts = {part.name: self._drafts[part.name] for part in changed.values()}
        self._copy_unchanged()

    def _copy_unchanged(self) -> None:
        """Bring over the files that stay as they are, if the previous tree lies elsewhere."""
        for part in self._plan.parts:
            if part.changed or self._previous is self._live:
                continue
            content = self._previous.place.read(part.name)
            if not self._is_live(part.name, content):
                draft = self._drafts[part.name] = self._folder.stage / part.name
                draft.write_bytes(content)

    def _stage_indexes(
        self, indexes: dict[str, bytes], current: dict[str, bytes], suffix: str
    ) -> list[dict[str, Staged]]:
        """Stage those that differ from what will be live by then. Each top index is a step."""
        sections: dict[str, Staged] = {}
        steps = [sections]
        for name, content in indexes.items():
            if not (current[name] == content if name in current else self._is_live(name, content)):
                current[name] = content
                draft = self._folder.stage / (name + suffix)
                draft.write_bytes(content)
                if name.startswith("sitemap-"):
                    sections[name] = draft
                else:
                    steps.append({name: draft})
        return steps

    def _is_live(self, name: str, content: bytes) -> bool:
        stat = self._live.stats.get(name)
        return bool(stat and stat.size == len(content) and self._live.place.read(name) == content)

    def _as_before(self, file: PublishedFile) -> Listed:
        """Without a date for this very content in an index, the file's own time is the truth."""
        lastmod = file.lastmod or self._date(self._previous.stats[file.name].modified_ns)
        return Listed(file.name, lastmod, file.checksum)

    def _date(self, time_ns: int) -> str:
        seconds = min(time_ns, self._now_ns) // 10**9 if self._epoch is None else self._epoch
        return datetime.fromtimestamp(seconds, UTC).isoformat()
