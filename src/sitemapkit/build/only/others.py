"""What the files of the other sections mean for the chosen ones.

A URL that they list stays theirs. Their pages that are translations of the chosen pages take
part in completing hreflang, and then leave the store again.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.build.hreflang.alternates import Alternates, SiteLinks
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.only.choosing import choose_rows, cut_short, freeze_others
from sitemapkit.build.only.key_sets import KeySet
from sitemapkit.build.previous.published import Published
from sitemapkit.build.previous.readback import Files
from sitemapkit.build.site import Site
from sitemapkit.build.store.entry_store import EntryStore, keys
from sitemapkit.build.update import require_whole
from sitemapkit.build.xml import extensions
from sitemapkit.build.xml.markup import Markup
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress
from sitemapkit.core.spill import Buckets, Spill, Ticket

LINKS_WAIT = Rule(
    "hreflang_other_sections",
    "warning",
    "Pages in other sections need their hreflang links changed, and --only leaves them alone",
    "The next whole build changes them. If translations are often in several sections, give "
    "--only for each of those in one run.",
)
_PAGES = pl.Schema({"key": pl.UInt64, "xml": pl.String})


def replace_sections(
    options: BuildOptions,
    sites: Sequence[Site],
    new: NewTree,
    links: SiteLinks,
    is_own: Callable[[pl.Series], pl.Series],
) -> tuple[NewTree, list[Buckets]]:
    """Leave only the chosen sections in the store, with complete links.

    Also return the hashes of those sections in each old tree. `is_own` picks the trees' URLs.
    """
    store, spill, chosen = new.store, new.store.spill, options.only_sections
    trees = [site.old.previous for site in sites]
    freeze_others(options, trees)
    hashes = [tree.scan(spill, options.progress) for tree in trees]
    old_targets = KeySet(each for tree in trees for each in _old_targets(tree, spill))
    targets = KeySet([old_targets.keys, *(each["key"] for each in links.edges)])
    listed, linked = _search(trees, spill, _live_keys(store), targets, options.progress)
    require_whole(sites, "--only")

    frozen = sum(file.load.urls for tree in trees for file in tree.files if file.frozen)
    published = {section for tree in trees for section in tree.sections}
    is_own_source = len(chosen) == 1 and not (len(listed) > 1 and 2 * len(listed) > frozen)
    others = choose_rows(store, chosen, published, is_own_source)
    duplicates = new.duplicates + len(_drop(store, listed))
    new = replace(new, is_partial=True, in_other_sections=others, duplicates=duplicates)
    if not new.counts()["written"]:
        new = _without_rows(options, new, trees)

    targets = KeySet([old_targets.keys, *(store.live(each)["key"] for each in links.edges)])
    pages = pl.concat(each.filter(targets.contains(each["key"])) for each in map(spill.get, linked))
    if pages.height:
        new = replace(new, markup=new.markup.with_extensions(["alternates"]))
    gone = KeySet(each["key"] for table in hashes for each in table) if pages.height else KeySet([])
    _complete_links(options, new, links, pages, gone, is_own)
    return new, hashes


def _without_rows(options: BuildOptions, new: NewTree, trees: Sequence[Published]) -> NewTree:
    chosen = options.only_sections
    if set(chosen) <= set(new.may_be_empty) or options.may_be_empty:
        return new
    if all(file.frozen for tree in trees for file in tree.files):
        names = ", ".join(sorted({name for tree in trees for name in tree.sections}))
        raise SourceError(
            f"No row is in {' or '.join(chosen)}, and the tree has no such section. "
            f"It has: {names}.",
            new.faults.findings(),
            counts=new.counts(),
        )
    return replace(new, empty_sources=new.empty_sources or [f"The source of {', '.join(chosen)}"])


def _live_keys(store: EntryStore) -> KeySet:
    return KeySet(store.live(each)["key"] for each in store.hashes)


def _drop(store: EntryStore, unwanted: KeySet) -> pl.Series:
    """Drop the live rows with these keys, and return them."""
    found = (store.live(each) for each in store.hashes)
    rows = pl.concat(each["row"].filter(unwanted.contains(each["key"])) for each in found)
    store.drop(rows)
    return rows


def _editable(rows: pl.DataFrame, files: Files) -> pl.DataFrame:
    """Return the `key` and `xml` of old entries, spelt as ours."""
    parts = [_PAGES.to_frame()]
    for (id,), own in rows.partition_by("old_file", as_dict=True).items():
        markup = Markup(files[id].namespaces, files[id].is_intact).with_extensions(["alternates"])
        parts.append(own.select(keys(own["loc"]), xml=markup.editable(own["xml"])))
    return pl.concat(parts)


def _old_targets(tree: Published, spill: Spill) -> Iterator[pl.Series]:
    """Links are mutual, so these are also the pages that link to the chosen sections."""

    def read(rows: pl.DataFrame, files: Files) -> pl.Series:
        return keys(extensions.links_of(_editable(rows, files)["xml"])["href"]).unique()

    return tree.map(spill, read, lambda file: file.has_links and not file.frozen)


def _search(
    trees: Sequence[Published], spill: Spill, urls: KeySet, targets: KeySet, progress: Progress
) -> tuple[KeySet, list[Ticket]]:
    """Return those of the URLs that frozen files list, and their entries for the targets."""

    def read(rows: pl.DataFrame, files: Files) -> tuple[pl.Series, Ticket]:
        for file in files.values():
            file.untouched = file.load
        found = keys(rows["loc"], all(file.is_intact for file in files.values()))
        linked = rows.filter(targets.contains(found)) if len(targets) else rows.clear()
        return found.filter(urls.contains(found)), spill.put(_editable(linked, files))

    listed: list[pl.Series] = []
    tickets: list[Ticket] = [_PAGES.to_frame()]
    for tree in trees:
        for found, entries in tree.map(spill, read, lambda file: file.frozen, progress):
            listed.append(found)
            tickets.append(entries)
        if tree.interrupted:
            _require_no_repeats(tree, spill)
    return KeySet(listed), tickets


def _require_no_repeats(tree: Published, spill: Spill) -> None:
    """A run that is cut short can leave a URL in two files, and our new index would hide that."""
    found = Buckets(spill, pl.Schema({"key": pl.UInt64}))
    for each in tree.map(spill, lambda rows, _: keys(rows["loc"]), lambda file: file.frozen):
        found.add(each.to_frame())
    if any(each["key"].n_unique() < each.height for each in found):
        raise cut_short(tree)


def _complete_links(
    options: BuildOptions,
    new: NewTree,
    links: SiteLinks,
    pages: pl.DataFrame,
    old_pages: KeySet,
    is_own: Callable[[pl.Series], pl.Series],
) -> None:
    """Complete hreflang with the help of frozen `pages`, and report those that would change."""
    store, first = new.store, new.store.height
    alternates = Alternates(new, links, options.scope.section_base, options.x_default)
    if pages.is_empty():
        alternates.complete()
        return
    known = KeySet([_live_keys(store).keys, pages["key"]])
    found = extensions.links_of(pages["xml"])
    targets = keys(found["href"])
    # They may still link to pages that have left, and must not hand those links on.
    is_dead = ~known.contains(targets) & is_own(found["href"])
    waiting = found["entry"].filter(is_dead & old_pages.contains(targets)) + first
    xml = extensions.with_links(pages["xml"], found.filter(~is_dead))
    store.add(store.new_segment(pages["key"], xml, pl.repeat("", pages.height, eager=True)))
    alternates.complete()
    dropped = _drop(store, KeySet([pages["key"]]))
    unchanged = dropped.filter((dropped < first + pages.height) & ~dropped.is_in(waiting.implode()))
    if count := pages.height - len(unchanged):
        new.faults.add(
            breach(LINKS_WAIT, ", ".join(options.only_sections), None, f"{count:,} URLs")
        )
