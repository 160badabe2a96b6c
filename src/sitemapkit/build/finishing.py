"""The end of a run: compare with the old tree, plan, publish and report."""

from collections.abc import Callable

from sitemapkit.build.indexnow.changes import Changes
from sitemapkit.build.plan.indexes import Indexes
from sitemapkit.build.plan.placement import FileRules, Placement, Plan
from sitemapkit.build.plan.shrink import refuse_shrinking
from sitemapkit.build.previous.foreign import AsWritten, Foreign
from sitemapkit.build.previous.matching import Matches, OldFile, match
from sitemapkit.build.publish import ownership, robots
from sitemapkit.build.publish.release import Release
from sitemapkit.build.result import BuildResult, SectionSummary
from sitemapkit.build.run import Run
from sitemapkit.build.target import Target
from sitemapkit.core import mark
from sitemapkit.core.errors import PublishError, SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.sections import labels as folders
from sitemapkit.storage.place import StoreError

LOPSIDED = Rule(
    "one_section",
    "advice",
    "One automatic section holds nearly every URL",
    "If it mixes kinds of pages, split it with [[sections]] rules in sitemapkit.toml or a "
    "section column, so that indexing can be measured for each kind.",
)
_LOPSIDED_SHARE = 0.9
_LOPSIDED_FROM = 20


def finish(run: Run, as_written: AsWritten) -> BuildResult:
    """Publish the run's ledger."""
    target, previous = run.target, run.previous
    if not run.is_update:
        run.old_hashes = previous.scan(run.ledger.spill, target.progress)
    old: list[OldFile] = [*previous.files]
    foreign = None
    if run.foreign and not (old or run.replaces_input):
        foreign = Foreign(run.foreign, target, as_written)
        old = foreign.scan(run.old_hashes)
    matches = match(run.ledger, run.old_hashes, run.removals) if old else None
    if matches and not target.allow_shrink:
        refuse_shrinking(old, matches.unexplained)

    sections, plan = _plan(run, old, matches)
    indexes = Indexes(plan.parts, list(previous.listed), previous.guests, target.base_url)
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

    written, removed = _publish(run, plan, indexes, store_notices)
    for id, count in matches.removed.items() if matches else ():
        plan.changes[old[id].section or folders.REST]["removed"] += count
    summaries = _summarise(target, plan, indexes)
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
) -> tuple[list[str], list[str]]:
    """Return the names of the files written and removed."""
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
        return release.preview(), stale

    tops = [target.base_url + name for name in indexes.tops]
    try:
        release.stage(run.ledger, target.progress)
        with robots.updating(target.update_robots, target.base_url, tops):
            before_commit()
            written = release.commit()
        run.folder.remove([*reversed(release.temporary), *stale])
    except StoreError as error:
        raise PublishError(f"{error} The published sitemaps are still valid.") from error
    except OSError as error:
        raise PublishError(
            f"Cannot write in {out.address()}: {error}. The published sitemaps are still "
            "valid. Free some space or mend the permissions, then run again."
        ) from error
    return written, stale


def _summarise(target: Target, plan: Plan, indexes: Indexes) -> tuple[SectionSummary, ...]:
    totals = plan.changes
    stats = {} if target.dry_run else target.out.stats(part.name for part in plan.parts)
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
