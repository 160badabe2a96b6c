"""The stages of `split`, which copies each entry of a tree as it is."""

import contextlib
import threading
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from sitemapkit.build.duplicates import merge_duplicates, repeated_rows
from sitemapkit.build.finishing import LOG, finished
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions
from sitemapkit.build.preparing import prepare
from sitemapkit.build.publish.publishing import Job, publish
from sitemapkit.build.result import BuildResult
from sitemapkit.build.site import opened
from sitemapkit.build.store.entry_store import EntryStore, NewSegment, keys
from sitemapkit.build.xml.markup import Markup
from sitemapkit.build.xml.verbatim import declare_locally, root_namespaces, verbatim
from sitemapkit.core import table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Faults, breach, breaches
from sitemapkit.core.findings import Rule
from sitemapkit.core.host_sets import is_set
from sitemapkit.core.progress import Stopwatch
from sitemapkit.core.spill import Spill
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.rules.screen import Screen
from sitemapkit.sections.trees import TreeLabeller
from sitemapkit.storage.place import Place

REPEATED = Rule(
    "duplicates_kept",
    "warning",
    "Some URLs are listed more than once, and every copy was kept",
    "To drop the copies, pass the output of `sitemapkit urls` to `sitemapkit build`.",
)
NOT_AN_ENTRY = Rule(
    "not_an_entry",
    "warning",
    "An element outside the entries was not copied",
    "Search engines read only the <url> elements.",
)
ORIGINAL_KEPT = Rule(
    "original_kept",
    "advice",
    "The sitemap that was split is still in the folder, as it was",
    "Delete it, or redirect its address to the new sitemap.xml.",
)


@dataclass(frozen=True)
class SplitOptions(PublishOptions):
    """Each field is an argument of `split`."""

    sitemap: Address

    def __post_init__(self) -> None:
        addresses = (self.out, self.base_url, self.site_url, self.update_robots, self.previous)
        if any(map(is_set, addresses)):
            raise ConfigError("split writes one tree. For {host}, give the sitemap to build.")
        super().__post_init__()


def run_split(options: SplitOptions) -> BuildResult:
    """Nothing published changes before the last stage."""
    faults, fetching, progress = Faults(), options.fetching, options.progress
    watch = Stopwatch(LOG)
    with contextlib.ExitStack() as stack:
        with watch.stage("open"):
            site = stack.enter_context(opened(options))
        _, folder, old = site
        store = site.new_store(stack.enter_context(Spill()))
        tree = stack.enter_context(
            Tree(options.sitemap, fetching=fetching, oversize=True, found=faults, progress=progress)
        )
        with watch.stage("read"):
            markup = _store_entries(options, tree, store)
        tree.require_readable()
        inputs = [file.address for file in tree.files if not file.parent]
        in_place = any(_is_in(folder.place, address) for address in inputs)
        has_tree = old.index_name in old.live.stats or old.previous.files
        if not tree.lossless and (in_place or has_tree):
            raise SourceError(
                "The sitemap is broken or could be read only in part, so nothing was changed. "
                "Fix it, or salvage its whole entries into an empty --out.",
                faults.findings(),
            )
        if not store.height:
            raise SourceError(
                "The sitemap holds no URLs, so nothing was published.", faults.findings()
            )

        new = NewTree(
            store=store,
            markup=markup,
            faults=faults,
            accepted=store.height,
            input_trees=inputs,
            as_written=verbatim,
            old_hashes=old.previous.scan(store.spill, progress),
        )
        top = tree.files[0]
        if old.previous.interrupted and top.document.mark:  # URLs are listed twice while they move
            new = merge_duplicates(new, joins=False)
        elif copies := len(repeated_rows(store, first_too=False)):
            faults.add(breach(REPEATED, top.address, None, f"{copies:,} extra copies"))
        if in_place and not (
            old.is_among(inputs) or old.takes_over or options.overwrite or top.document.mark
        ):
            faults.add(breach(ORIGINAL_KEPT, top.address))
        with watch.stage("plan"):
            change = prepare(options, old, new)
        [result] = publish([Job(options, folder, change)], watch)
        return finished(result, watch)


def _is_in(out: Place, address: str) -> bool:
    if not out.local:
        return address.startswith(out.address())
    return Path(address).is_file() and Path(address).resolve().is_relative_to(out.local.resolve())


def _store_entries(options: SplitOptions, tree: Tree, store: EntryStore) -> Markup:
    labeller = TreeLabeller(tree, options.sections, options.scope.section_base)
    screen = Screen(replace(options.scope, implied_site=""))
    namespaces: dict[str, str] = {}
    lock = threading.Lock()

    def work(batch: Batch) -> NewSegment:
        rows = verbatim(batch, table.FIELDS)
        elements = batch.elements
        if elements and batch.file.document.kind == "urlset" and elements.strays.height:
            strays = elements.strays.with_columns(elements.lines(elements.strays["token"]))
            first = batch.first_in_each_file(strays, "name")
            batch.breaches += breaches(NOT_AN_ENTRY, batch.file.address, first, "name")
        with lock:  # the first meaning of a prefix goes on the root
            needed = root_namespaces(batch).items()
            clashing = {
                p: uri for p, uri in needed if not p or namespaces.setdefault(p, uri) != uri
            }
        batch.breaches += screen.report(rows, batch.file.address, batch.lines)
        locs: pl.Series = rows["loc"]
        xml = declare_locally(rows["xml"], clashing)
        return store.new_segment(keys(locs), xml, labeller.labels(batch, locs), rows["news"])

    for segment in tree.map(work, share=any_files):
        store.add(segment)
    marks = filter(None, (file.document.mark for file in tree.files))
    return Markup(namespaces, all_ours=False, has_digests=any(each.digests for each in marks))
