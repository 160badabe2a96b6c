"""The end of a run: compare with the old tree, plan, publish and report."""

import contextlib
from collections.abc import Callable, Iterator

from sitemapkit.build import guards
from sitemapkit.build.indexnow.changes import Changes
from sitemapkit.build.plan.indexes import Indexes
from sitemapkit.build.plan.placement import FileRules, Placement, Plan
from sitemapkit.build.previous.foreign import AsWritten, Foreign
from sitemapkit.build.previous.matching import Matches, OldFile, match
from sitemapkit.build.publish import ownership, robots
from sitemapkit.build.publish.release import Release
from sitemapkit.build.result import BuildResult, SectionSummary
from sitemapkit.build.run import Run
from sitemapkit.build.target import Target, now
from sitemapkit.core import mark
from sitemapkit.core.errors import PartialPublishError, PublishError, SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.sections import labels as folders
from sitemapkit.storage.place import Stat, StoreError

LOPSIDED = Rule(
    "one_section",
    "advice",
    "One automatic section holds nearly every URL",
    "If it mixes kinds of pages, split it with [[sections]] rules in sitemapkit.toml or a "
    "section column, so that indexing can be measured for each kind.",
)
OTHER_TREE = Rule(
    "other_tree",
    "warning",
    "Another tool's sitemap index is in the folder, and will go out of date",
    "Turn that tool off, delete its files and redirect its address to sitemap.xml. Take it out of "
    "robots.txt and Search Console too. To keep it, add it to our sitemap.xml by hand.",
)
_LOPSIDED_SHARE = 0.9
_LOPSIDED_FROM = 20


def finish(run: Run, as_written: AsWritten) -> BuildResult:
    """Publish the run's ledger."""
    target, previous = run.target, run.previous
    if not run.is_scanned:
        run.old_hashes = previous.scan(run.ledger.spill, target.progress)
    old: list[OldFile] = [*previous.files]
    foreign = None
    if run.foreign and not (old or run.replaces_input):
        foreign = Foreign(run.foreign, target, as_written)
        old = foreign.scan(run.old_hashes)
    matches = match(run.ledger, run.old_hashes, run.removals) if old else None
    for name in run.live.other_indexes:
        if name != mark.TOP_INDEX and target.base_url + name not in previous.guests:
            run.faults.add(breach(OTHER_TREE, target.out.address(name)))

    sections, plan = _plan(run, old, matches)
    sizes: guards.Sizes = {}
    if matches and not target.allow_shrink:
        losses = guards.Losses.of(old, matches, plan, run.may_be_empty)
        sizes = guards.recent_sizes(previous.sizes, losses, now().date())
        guards.refuse_shrinking(losses, sizes, run.empty_sources, run.faults.findings())
    indexed = previous.indexed_sections | run.live.indexed_sections
    indexes = Indexes(
        plan.parts, list(previous.listed), previous.guests, target.base_url, indexed, sizes
    )
    notifier = None
    if target.indexnow and not target.dry_run:
        from sitemapkit.build.indexnow.notices import Notifier  # it loads an HTTP client

        notifier = Notifier(run.folder, target.indexnow)

    def store_notices() -> None:
        if notifier:
            copied = None if run.lines else run.namespaces
            changes = Changes(run.ledger, matches, run.old_hashes, previous, copied, foreign)
            # A sitemap that is its own successor's input tells of no change.
            notifier.prepare(None if run.replaces_input and not matches else changes, target.scope)

    written, removed, stored = _publish(run, plan, indexes, store_notices)
    for id, count in matches.removed.items() if matches else ():
        plan.changes[old[id].section or folders.REST]["removed"] += count
    summaries = _summarise(target, plan, indexes, stored)
    largest, total = summaries[0], sum(each.urls for each in summaries)
    lopsided = total >= _LOPSIDED_FROM and largest.urls >= total * _LOPSIDED_SHARE
    if lopsided and sections.is_automatic(largest.name) and not run.is_update:
        run.faults.add(breach(LOPSIDED, largest.name, None, f"{largest.urls:,} of {total:,} URLs"))
    notified = notifier.send(target.progress) if notifier else None
    tops = tuple(target.base_url + name for name in indexes.tops)
    return BuildResult(
        rows=run.counts.total(),
        **{key: run.counts[key] for key in ("written", "duplicates", "excluded", "rejected")},
        sections=summaries,
        indexes=tops,
        submit=tuple(url for each in summaries for url in each.indexes) or tops,
        files_written=tuple(sorted(written)),
        files_removed=tuple(removed),
        had_previous=bool(old),
        dry_run=target.dry_run,
        findings=run.faults.findings() + (notified.findings if notified else ()),
        indexnow=notified,
    )


def _plan(run: Run, old: list[OldFile], matches: Matches | None) -> tuple[folders.Sections, Plan]:
    target = run.target
    for file in run.previous.files:  # a prefix must not keep an outdated meaning
        file.stale |= any(run.namespaces.get(p, uri) != uri for p, uri in file.namespaces.items())
    published = run.previous.sections
    room = folders.MAX_FOLDER_SECTIONS - len(published) if run.is_update else None
    sections = run.ledger.census.sections(sorted(published), room)
    rules = FileRules(target.limits, target.gzip, run.wrapping(), target.repack, run.is_update)
    plan = Placement(run.ledger, sections, old, matches, rules).plan()
    if not plan.parts:
        raise SourceError(
            "No URLs would be left, and an empty sitemap is an error. Nothing was changed."
        )
    return sections, plan


def _publish(
    run: Run, plan: Plan, indexes: Indexes, before_commit: Callable[[], None]
) -> tuple[list[str], list[str], dict[str, Stat]]:
    """Return the names of the files written and removed, and what is stored now."""
    target, out = run.target, run.target.out
    names = [*(part.name for part in plan.parts), *indexes.names()]
    ours = {*run.live.marks, *(f.name for f in run.live.files if f.name in run.live.wrecks)}
    replaceable = ours | ({mark.TOP_INDEX} if run.replaces_input else set())
    ownership.refuse_foreign(
        out, [*names, *(b.name for b in plan.bridges)], replaceable, target.overwrite
    )
    stale = sorted(ours - set(names), key=lambda name: (bool(mark.PART_NAME.fullmatch(name)), name))
    release = Release(run.folder, plan, indexes, run.previous, run.live)
    if target.dry_run:
        return release.preview(), stale, {}

    tops = [target.base_url + name for name in indexes.tops]
    with _explaining_failure(release, out.address(), stale):
        release.stage(run.ledger, target.progress)
        with robots.updating(target.update_robots, target.base_url, tops):
            before_commit()
            written = release.commit()
        release.remove(stale)
        return written, stale, out.stats(part.name for part in plan.parts)


@contextlib.contextmanager
def _explaining_failure(release: Release, out: str, stale: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        is_disk = isinstance(error, OSError) and not isinstance(error, StoreError)
        reason = f"Cannot write in {out}: {error}." if is_disk else str(error) or repr(error)
        remedy = " Free some space or fix the permissions." if is_disk else ""
        if release.has_changed(stale):
            raise PartialPublishError(
                f"{reason} Publishing stopped midway: the sitemaps are still valid, but only "
                f"partly new.{remedy} Run again to finish.",
                counts={"files_published": release.published},
            ) from error
        if isinstance(error, OSError):
            raise PublishError(
                f"{reason} Nothing was changed, and the sitemaps are still valid.{remedy}"
            ) from error
        raise


def _summarise(
    target: Target, plan: Plan, indexes: Indexes, stats: dict[str, Stat]
) -> tuple[SectionSummary, ...]:
    totals = plan.changes
    for part in plan.parts:
        size = stats[part.name].size if stats else part.size
        totals[part.section or ""].update(urls=part.load.urls, files=1, bytes=size)
    counted = ("urls", "added", "removed", "changed", "moved", "files", "bytes")
    return tuple(
        SectionSummary(
            name,
            **{key: each[key] for key in counted},
            indexes=tuple(target.base_url + n for n in indexes.by_section.get(name, ())),
        )
        for name, each in sorted(totals.items(), key=lambda item: (-item[1]["urls"], item[0]))
    )
