"""The stages that `build` and `split` share, up to a change that has passed every guard."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sitemapkit.build import guards
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions
from sitemapkit.build.plan.indexes import Indexes
from sitemapkit.build.plan.placement import Placement, Plan
from sitemapkit.build.previous.foreign import Foreign
from sitemapkit.build.previous.matching import Matches, OldFile, match
from sitemapkit.build.previous.old_tree import OldTree
from sitemapkit.build.publish import ownership
from sitemapkit.core import mark
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Buckets
from sitemapkit.sections.labels import MAX_FOLDER_SECTIONS, REST

ONE_SECTION = Rule(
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
    "Turn that tool off. Then take its address over with --index-name, or delete its files and "
    "take it out of robots.txt and Search Console. To keep it, add it to our index by hand.",
)
DATES_LOST = Rule(
    "dates_not_taken_over",
    "warning",
    "The other tool's tree has dates and the source has none, so the pages now have no lastmod",
    "A kept date would become false when its page changes. To keep them, take the tree over with "
    "a content_hash column or --lastmod-from-content. --dry-run shows this before they are lost.",
)
_ONE_SECTION_SHARE = 0.9
_ONE_SECTION_FROM = 20


@dataclass(frozen=True)
class Comparison:
    """`matches` is None if there are no old `files`. `foreign` is set if they are not ours."""

    files: Sequence[OldFile]
    hashes: Buckets
    matches: Matches | None
    foreign: Foreign | None
    replaces_input: bool


@dataclass(frozen=True)
class Change:
    """What is to be written, the `stale` files to delete, and another tool's `obsolete` ones."""

    old: OldTree
    new: NewTree
    comparison: Comparison
    plan: Plan
    indexes: Indexes
    stale: list[str]
    obsolete: list[str]


def prepare(
    options: PublishOptions, old: OldTree, new: NewTree, may_vanish: bool = False
) -> Change:
    """Compare, plan and apply the guards. It writes nothing in the folder.

    A tree that `may_vanish` is one of several, and is deleted if it has no URLs left.
    """
    base, previous = options.scope.base, old.previous
    for name in old.live.other_indexes:
        if name != old.index_name and base + name not in previous.added_by_hand:
            new.faults.add(breach(OTHER_TREE, old.live.place.address(name)))
    comparison = _compare(options, old, new)
    if (foreign := comparison.foreign) and old.takes_over and not new.has_dates:
        dated = sum(rows["xml"].str.contains("<lastmod>").sum() for rows in foreign.entries())
        if dated:
            new.faults.add(breach(DATES_LOST, base + old.index_name, None, f"{dated:,} URLs"))
    findings = new.faults.findings()  # advice about the plan would not explain a stop
    plan = _plan(options, old, new, comparison)
    if not (plan.files or may_vanish):
        raise SourceError(
            "No URLs would be left, and an empty sitemap is an error. Nothing was changed."
        )
    sizes: guards.Sizes = {}
    if comparison.matches and not options.allow_shrink:
        losses = guards.Losses.of(comparison.files, comparison.matches, plan, new.may_be_empty)
        sizes = guards.recent_sizes(previous.sizes, losses, options.now.date())
        guards.refuse_shrinking(losses, sizes, new.empty_sources, findings)
    indexed = previous.indexed_sections | old.live.indexed_sections
    indexes = Indexes(
        plan.files, [*previous.listed], previous.added_by_hand, base, indexed, sizes, old.index_name
    )

    live, names = old.live, [*(file.name for file in plan.files), *indexes.names()]
    ours = {*live.marks, *(file.name for file in live.files if file.name in live.damaged)}
    takes_over = old.takes_over
    replaceable = ours | {old.index_name} if comparison.replaces_input or takes_over else ours
    written = [*names, *(bridge.name for bridge in plan.bridges)]
    ownership.refuse_foreign(live.place, written, replaceable, options.overwrite)
    stale = sorted(ours - set(names), key=lambda name: (bool(mark.PART_NAME.fullmatch(name)), name))
    obsolete = _obsolete(options, old, new, written) if takes_over else []
    return Change(old, new, comparison, plan, indexes, stale, obsolete)


def _obsolete(options: PublishOptions, old: OldTree, new: NewTree, written: list[str]) -> list[str]:
    """Return the files of the tree that is taken over, as paths from the folder or as URLs."""
    out = old.live.place
    is_here = old.index_name in old.live.stats and old.index_name not in old.live.damaged
    if not (address := out.address(old.index_name) if is_here else old.foreign):
        return []
    folder = os.fspath(address).removesuffix(old.index_name)
    names = []
    for file in Foreign(address, options.fetching, new.as_written).files():
        name = file.removeprefix(folder) if "://" in file else os.path.relpath(file, folder)
        names.append(name.lstrip("/"))
    return sorted(set(names) - {*written, *old.live.marks})


def _compare(options: PublishOptions, old: OldTree, new: NewTree) -> Comparison:
    hashes = new.old_hashes or old.previous.scan(new.store.spill, options.progress)
    files: Sequence[OldFile] = old.previous.files
    foreign, replaces_input = None, old.is_among(new.input_trees)
    if old.foreign and not files and (old.takes_over or not replaces_input):
        foreign = Foreign(old.foreign, options.fetching, new.as_written)
        files = foreign.scan(hashes, must_be_whole=bool(options.previous))
    matches = match(new.store, hashes, new.removals) if files else None
    return Comparison(files, hashes, matches, foreign, replaces_input)


def _plan(options: PublishOptions, old: OldTree, new: NewTree, comparison: Comparison) -> Plan:
    for file in old.previous.files:  # a prefix must not keep an outdated meaning
        file.stale |= bool(new.markup.clashes(file.namespaces))
    published, files, matches = old.previous.sections, comparison.files, comparison.matches
    room = MAX_FOLDER_SECTIONS - len(published) if new.is_update else None
    sections = new.store.census.sections(sorted(published), room)
    plan = Placement(new.store, sections, files, matches, options, new.markup, new.is_update).plan()
    for id, count in matches.removed.items() if matches else ():
        plan.changes[files[id].section or REST]["removed"] += count
    [(name, largest)], total = plan.sizes().most_common(1) or [("", 0)], plan.sizes().total()
    is_most = total >= _ONE_SECTION_FROM and largest >= total * _ONE_SECTION_SHARE
    if is_most and sections.is_automatic(name) and not (new.is_update or new.is_partial):
        new.faults.add(breach(ONE_SECTION, name, None, f"{largest:,} of {total:,} URLs"))
    return plan
