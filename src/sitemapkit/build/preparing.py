"""The stages that `build` and `split` share, up to a change that has passed every guard."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sitemapkit.build import guards
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions, out_folder
from sitemapkit.build.plan.indexes import Indexes
from sitemapkit.build.plan.placement import Placement, Plan
from sitemapkit.build.previous.foreign import Foreign
from sitemapkit.build.previous.matching import Matches, OldFile, match
from sitemapkit.build.previous.old_tree import OldTree, old_tree
from sitemapkit.build.publish import ownership
from sitemapkit.build.publish.destination import Destination, holding
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.core import mark
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Buckets, Spill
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
    "Turn that tool off, delete its files and redirect its address to sitemap.xml. Take it out of "
    "robots.txt and Search Console too. To keep it, add it to our sitemap.xml by hand.",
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
    """What is to be written, and the `stale` files to delete."""

    old: OldTree
    new: NewTree
    comparison: Comparison
    plan: Plan
    indexes: Indexes
    stale: list[str]


@contextlib.contextmanager
def opened(
    options: PublishOptions, source: object = None
) -> Iterator[tuple[Destination, OldTree, EntryStore]]:
    """Lock the folder and look at what is published, before the first row is read."""
    with (
        holding(out_folder(options.out), options.dry_run, options.progress) as folder,
        source.spill(folder) if isinstance(source, Distributed) else Spill() as spill,
        old_tree(options, folder.place) as old,
    ):
        yield folder, old, EntryStore(spill, compare=bool(old.previous.files or old.foreign))


def prepare(options: PublishOptions, old: OldTree, new: NewTree) -> Change:
    """Compare, plan and apply the guards. It writes nothing in the folder."""
    base, previous = options.scope.base, old.previous
    for name in old.live.other_indexes:
        if name != mark.TOP_INDEX and base + name not in previous.added_by_hand:
            new.faults.add(breach(OTHER_TREE, old.live.place.address(name)))
    comparison = _compare(options, old, new)
    findings = new.faults.findings()  # advice about the plan would not explain a stop
    plan = _plan(options, old, new, comparison)
    sizes: guards.Sizes = {}
    if comparison.matches and not options.allow_shrink:
        losses = guards.Losses.of(comparison.files, comparison.matches, plan, new.may_be_empty)
        sizes = guards.recent_sizes(previous.sizes, losses, options.now.date())
        guards.refuse_shrinking(losses, sizes, new.empty_sources, findings)
    indexed = previous.indexed_sections | old.live.indexed_sections
    indexes = Indexes(plan.files, [*previous.listed], previous.added_by_hand, base, indexed, sizes)

    live, names = old.live, [*(file.name for file in plan.files), *indexes.names()]
    ours = {*live.marks, *(file.name for file in live.files if file.name in live.damaged)}
    replaceable = ours | {mark.TOP_INDEX} if comparison.replaces_input else ours
    written = [*names, *(bridge.name for bridge in plan.bridges)]
    ownership.refuse_foreign(live.place, written, replaceable, options.overwrite)
    stale = sorted(ours - set(names), key=lambda name: (bool(mark.PART_NAME.fullmatch(name)), name))
    return Change(old, new, comparison, plan, indexes, stale)


def _compare(options: PublishOptions, old: OldTree, new: NewTree) -> Comparison:
    hashes = new.old_hashes or old.previous.scan(new.store.spill, options.progress)
    files: Sequence[OldFile] = old.previous.files
    foreign, replaces_input = None, old.is_among(new.input_trees)
    if old.foreign and not (files or replaces_input):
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
    if not plan.files:
        raise SourceError(
            "No URLs would be left, and an empty sitemap is an error. Nothing was changed."
        )
    for id, count in matches.removed.items() if matches else ():
        plan.changes[files[id].section or REST]["removed"] += count
    [(name, largest)], total = plan.sizes().most_common(1), plan.sizes().total()
    is_most = total >= _ONE_SECTION_FROM and largest >= total * _ONE_SECTION_SHARE
    if is_most and sections.is_automatic(name) and not new.is_update:
        new.faults.add(breach(ONE_SECTION, name, None, f"{largest:,} of {total:,} URLs"))
    return plan
