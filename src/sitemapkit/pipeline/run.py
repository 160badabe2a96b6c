"""One run of `build` or `split`, from taking the folder to reporting what changed."""

import contextlib
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from sitemapkit.core import mark, protocol
from sitemapkit.core.errors import ConfigError, PublishError, SourceError
from sitemapkit.core.faults import Faults, breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress
from sitemapkit.core.spill import Buckets, Spill
from sitemapkit.indexnow.settings import IndexNow
from sitemapkit.layout import sections as folders
from sitemapkit.layout.filling import Load
from sitemapkit.layout.ledger import Ledger, keys
from sitemapkit.layout.placement import FileRules, Placement, Plan
from sitemapkit.layout.previous import HASHES, Matches, OldFile, match
from sitemapkit.layout.shrink import refuse_shrinking
from sitemapkit.pipeline.changes import Changes
from sitemapkit.pipeline.distributed import Distributed
from sitemapkit.pipeline.indexes import Indexes
from sitemapkit.pipeline.mirror import previous_folder
from sitemapkit.pipeline.published import Published
from sitemapkit.pipeline.release import Release, fixed_clock
from sitemapkit.pipeline.result import BuildResult, SectionSummary
from sitemapkit.publish import ownership, robots
from sitemapkit.publish.destination import Destination, holding
from sitemapkit.reader.batch import Batch
from sitemapkit.reader.tree import Address, Tree
from sitemapkit.render import documents
from sitemapkit.rules.scope import Scope
from sitemapkit.storage.addresses import place_at
from sitemapkit.storage.disk import Disk
from sitemapkit.storage.place import Place, StoreError

LOPSIDED = Rule(
    "one_section",
    "advice",
    "One automatic section holds nearly every URL",
    "If it mixes kinds of pages, split it with [[sections]] rules in sitemapkit.toml or a "
    "section column, so that indexing can be measured for each kind.",
)
_LOPSIDED_SHARE = 0.9
_LOPSIDED_FROM = 20


@dataclass(frozen=True, kw_only=True)
class Target:
    """Where and how a tree is published. `build` documents each field."""

    scope: Scope
    out: Place
    gzip: bool
    max_urls: int
    max_bytes: int
    allow_shrink: bool
    dry_run: bool
    overwrite: bool
    repack: bool
    previous: Address | None
    update_robots: Address | None
    indexnow: IndexNow | None
    fetching: Fetching | None
    progress: Progress

    def __post_init__(self) -> None:
        for option, value, most in (
            ("--max-urls", self.max_urls, protocol.MAX_URLS),
            ("--max-bytes", self.max_bytes, protocol.MAX_BYTES),
        ):
            if not 1 <= value <= most:
                raise ConfigError(
                    f"{option} must be from 1 to the protocol's {most:,}, not {value:,}."
                )
        fixed_clock()

    @property
    def base_url(self) -> str:
        """The public address of `out`."""
        return self.scope.base

    @property
    def limits(self) -> Load:
        """The most that one file may hold."""
        return Load(self.max_urls, self.max_bytes, protocol.MAX_NEWS)


@dataclass
class Run:
    """The caller fills `ledger`, `counts` and the fields after them, then calls `finish`."""

    target: Target
    folder: Destination
    live: Published
    """Our files in the output folder."""
    previous: Published
    """The state to build on: `live`, unless the user named another."""
    foreign: Address | None
    """Someone else's tree that this run replaces."""
    faults: Faults
    ledger: Ledger
    old_hashes: Buckets
    counts: Counter[str] = field(default_factory=Counter)
    namespaces: dict[str, str] = field(default_factory=dict)
    lines: bool = True
    replaces_input: bool = False
    is_update: bool = False
    """The caller has scanned `previous` itself."""
    removals: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.UInt64))

    def finish(self, as_written: Callable[[Batch], pl.DataFrame]) -> BuildResult:
        """Plan and publish. `as_written` gives a foreign batch this run's `loc` and `xml`."""
        target = self.target
        if not self.is_update:
            self.old_hashes = self.previous.scan(self.ledger.spill, target.progress)
        old: list[OldFile] = [*self.previous.files] or self._scan_foreign(as_written)
        matches = match(self.ledger, self.old_hashes, self.removals) if old else None
        if matches and not target.allow_shrink:
            refuse_shrinking(old, matches.unexplained)

        for file in self.previous.files:  # a prefix must not keep an outdated meaning
            file.stale |= any(
                self.namespaces.get(p, uri) != uri for p, uri in file.namespaces.items()
            )
        published = {file.section for file in self.previous.files if file.section}
        room = folders.MAX_FOLDER_SECTIONS - len(published) if self.is_update else None
        sections = self.ledger.census.sections(sorted(published), room)
        rules = FileRules(
            target.limits, target.gzip, self.wrapping(), target.repack, self.is_update
        )
        plan = Placement(self.ledger, sections, old, matches, rules).plan()
        if not plan.parts:
            raise SourceError(
                "No URLs would be left, and an empty sitemap is an error. Nothing was changed."
            )
        indexes = Indexes(
            plan.parts, list(self.previous.listed), self.previous.guests, target.base_url
        )
        notifier = None
        if target.indexnow and not target.dry_run:
            from sitemapkit.pipeline.notices import Notifier  # it loads an HTTP client

            notifier = Notifier(self.folder, target.indexnow)

        def store_notices() -> None:
            if notifier:
                notifier.prepare(self._changes(matches, as_written), target.scope)

        written, removed = self._publish(plan, indexes, store_notices)

        summaries = self._summarise(plan, indexes, old, matches)
        largest, total = summaries[0], sum(each.urls for each in summaries)
        lopsided = total >= _LOPSIDED_FROM and largest.urls >= total * _LOPSIDED_SHARE
        if lopsided and sections.is_automatic(largest.name) and not self.is_update:
            self.faults.add(
                breach(LOPSIDED, largest.name, None, f"{largest.urls:,} of {total:,} URLs")
            )
        notified = notifier.send(target.progress) if notifier else None
        tops = tuple(target.base_url + name for name in indexes.tops)
        outcomes = [self.counts[key] for key in ("written", "duplicates", "excluded", "rejected")]
        return BuildResult(
            sum(outcomes),
            outcomes[0],
            outcomes[1],
            outcomes[2],
            outcomes[3],
            sections=summaries,
            indexes=tops,
            submit=tuple(url for each in summaries for url in each.indexes) or tops,
            files_written=tuple(sorted(written)),
            files_removed=tuple(removed),
            had_previous=bool(old),
            dry_run=target.dry_run,
            findings=self.faults.findings() + (notified.findings if notified else ()),
            indexnow=notified,
        )

    def note_inputs(self, addresses: Iterable[str]) -> None:
        """Note whether the run's input is the very sitemap.xml that it will replace."""
        out = self.target.out
        top = Path(out.address(mark.TOP_INDEX))
        self.replaces_input = mark.TOP_INDEX in self.live.stats and any(
            path.exists() and path.samefile(top) if out.local else path == top
            for path in map(Path, addresses)
        )

    def wrapping(self) -> Callable[[str, str | None], tuple[bytes, bytes]]:
        """Return what gives the header and footer of a file, from its name and section."""
        lines, namespaces = self.lines, self.namespaces
        return lambda name, section: (
            documents.header(mark.Mark(name, section, lines), namespaces),
            documents.FOOTER,
        )

    def _scan_foreign(self, as_written: Callable[[Batch], pl.DataFrame]) -> list[OldFile]:
        """Read the tree that is being replaced, so that losing much of it is noticed."""
        if self.foreign is None or self.replaces_input:
            return []
        ids: dict[str | None, int] = {}
        old: list[OldFile] = []
        with Tree(self.foreign, fetching=self.target.fetching) as tree:
            for section, rows in tree.map(lambda batch: (batch.file.section, as_written(batch))):
                if ids.setdefault(section, len(ids)) == len(old):
                    old.append(OldFile("", section))
                old[ids[section]].load += Load(rows.height)
                home = pl.lit(ids[section], pl.UInt32)
                self.old_hashes.add(
                    rows.select(keys(rows["loc"]), content=pl.col("xml").hash(), home=home)
                )
            if self.target.previous and not tree.complete:
                raise SourceError(
                    "The previous tree cannot be read whole, so nothing was changed.",
                    tree.faults.findings(),
                )
        return old

    def _changes(
        self, matches: Matches | None, as_written: Callable[[Batch], pl.DataFrame]
    ) -> Changes | None:
        """A sitemap that is its own successor's input tells of no change."""

        def foreign_urls() -> Iterator[pl.Series]:
            assert self.foreign
            with Tree(self.foreign, fetching=self.target.fetching) as tree:
                yield from tree.map(lambda batch: as_written(batch)["loc"])

        if self.replaces_input and not matches:
            return None
        copied = None if self.lines else self.namespaces
        return Changes(self.ledger, matches, self.old_hashes, self.previous, copied, foreign_urls)

    def _publish(
        self, plan: Plan, indexes: Indexes, before_commit: Callable[[], None]
    ) -> tuple[list[str], list[str]]:
        """Return the names of the files written and removed."""
        target, out = self.target, self.target.out
        names = [*(part.name for part in plan.parts), *indexes.names()]
        ours = {*self.live.marks, *(f.name for f in self.live.files if f.name in self.live.wrecks)}
        replaceable = ours | ({mark.TOP_INDEX} if self.replaces_input else set())
        ownership.refuse_foreign(
            out, [*names, *(b.name for b in plan.bridges)], replaceable, target.overwrite
        )
        stale = sorted(
            ours - set(names), key=lambda name: (bool(mark.PART_NAME.fullmatch(name)), name)
        )
        release = Release(self.folder, plan, indexes, self.previous, self.live)
        if target.dry_run:
            return release.preview(), stale

        tops = [target.base_url + name for name in indexes.tops]
        try:
            release.stage(self.ledger, target.progress)
            with robots.updating(target.update_robots, target.base_url, tops):
                before_commit()
                written = release.commit()
            self.folder.remove([*reversed(release.temporary), *stale])
        except StoreError as error:
            raise PublishError(f"{error} The published sitemaps are still valid.") from error
        except OSError as error:
            raise PublishError(
                f"Cannot write in {out.address()}: {error}. The published sitemaps are still "
                "valid. Free some space or mend the permissions, then run again."
            ) from error
        return written, stale

    def _summarise(
        self, plan: Plan, indexes: Indexes, old: list[OldFile], matches: Matches | None
    ) -> tuple[SectionSummary, ...]:
        totals: defaultdict[str, Counter[str]] = plan.changes
        for id, count in matches.removed.items() if matches else ():
            totals[old[id].section or folders.REST]["removed"] += count
        stats = {} if self.target.dry_run else self.target.out.stats(p.name for p in plan.parts)
        for part in plan.parts:
            size = stats[part.name].size if stats else part.size
            totals[part.section or ""].update(urls=part.load.urls, files=1, bytes=size)
        return tuple(
            SectionSummary(
                name,
                **{
                    key: each[key]
                    for key in ("urls", "added", "removed", "changed", "moved", "files", "bytes")
                },
                indexes=tuple(self.target.base_url + n for n in indexes.by_section.get(name, ())),
            )
            for name, each in sorted(totals.items(), key=lambda item: (-item[1]["urls"], item[0]))
        )


def out_folder(out: Address) -> Place:
    """Refuse an empty name, as an unset variable gives: it would mean the working folder."""
    if out == "":
        raise ConfigError("--out is empty. Give a folder; the working folder is a dot.")
    return place_at(out)


@contextlib.contextmanager
def running(
    target: Target,
    keep_faults: bool = False,
    cluster: Distributed | None = None,
) -> Iterator[Run]:
    """Lock the folder and look at what is published, before the first row is read."""
    out = target.out
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(holding(out, target.dry_run, target.progress))
        spill = stack.enter_context(cluster.spill(folder) if cluster else Spill())
        previous = live = Published(out)
        replaced = target.overwrite and mark.TOP_INDEX in live.stats
        foreign: Address | None = out.address(mark.TOP_INDEX) if replaced else None
        if target.previous:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sitemapkit-")))
            found = previous_folder(target.previous, scratch, target.fetching) or Disk(scratch)
            previous = live if found == out else Published(found)
            foreign = target.previous
        ledger = Ledger(spill, compare=bool(previous.files or foreign))
        faults = Faults(spill if keep_faults else None)
        yield Run(target, folder, live, previous, foreign, faults, ledger, Buckets(spill, HASHES))
