"""Split an oversize sitemap into sections and files, leaving each entry as it is."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sitemapkit.build.duplicates import merge_duplicates, repeated_rows
from sitemapkit.build.finishing import finish
from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.build.ledger.ledger import Draft
from sitemapkit.build.result import BuildResult
from sitemapkit.build.run import Run, running
from sitemapkit.build.target import Target, out_folder
from sitemapkit.build.xml.verbatim import declare_locally, root_namespaces, verbatim
from sitemapkit.core import mark, protocol, table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress, silent
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import Screen
from sitemapkit.sections.selectors import SectionRules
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


def split(
    sitemap: Address,
    *,
    base_url: str,
    out: Address,
    site_url: str | None = None,
    sections: SectionRules = (),
    search_console: bool = False,
    cross_site: Sequence[str] = (),
    gzip: bool = True,
    max_urls: int = protocol.MAX_URLS,
    max_bytes: int = protocol.MAX_BYTES,
    allow_shrink: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    repack: bool = False,
    previous: Address | None = None,
    update_robots: Address | None = None,
    indexnow: IndexNow | None = None,
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> BuildResult:
    """Publish every entry of `sitemap`, which may be any TREE, in the layout that `build` writes.

    Faults are reported, never repaired. The sitemap may be `out`'s own sitemap.xml. The options
    are the command's.
    If it raises, the published tree is valid, and unchanged unless the error is a
    `PartialPublishError`.
    """
    screen = Screen(
        replace(Scope.of(base_url, search_console, cross_site, site_url), implied_site="")
    )
    target = Target(
        scope=screen.scope,
        out=out_folder(out),
        gzip=gzip,
        max_urls=max_urls,
        max_bytes=max_bytes,
        allow_shrink=allow_shrink,
        dry_run=dry_run,
        overwrite=overwrite,
        repack=repack,
        previous=previous,
        update_robots=update_robots,
        indexnow=indexnow,
        fetching=fetching,
        progress=progress,
    )
    with (
        running(target) as run,
        Tree(
            sitemap, fetching=fetching, oversize=True, found=run.faults, progress=progress
        ) as tree,
    ):
        run.lines = False
        _take(run, tree, TreeLabeller(tree, sections, target.scope.section_base), screen)
        tree.require_readable()
        inputs = [file.address for file in tree.files if not file.parent]
        run.note_inputs(inputs)
        in_place = any(_lies_in(target.out, address) for address in inputs)
        is_taken = mark.TOP_INDEX in run.live.stats or run.previous.files
        if not tree.lossless and (in_place or is_taken):
            raise SourceError(
                "The sitemap is broken or could be read only in part, so nothing was changed. "
                "Mend it, or salvage its whole entries into an empty --out.",
                run.faults.findings(),
            )
        if not run.ledger.height:
            raise SourceError(
                "The sitemap holds no URLs, so nothing was published.", run.faults.findings()
            )
        run.old_hashes, run.is_scanned = run.previous.scan(run.ledger.spill, progress), True
        run.counts["written"] = run.ledger.height
        if run.previous.interrupted and tree.files[0].document.mark:
            # While URLs move, the tree lists them twice.
            merge_duplicates(run.ledger, run.faults, 0, run.editable())
            run.counts["duplicates"] = run.ledger.count_dropped(before=run.ledger.height)
            run.counts["written"] -= run.counts["duplicates"]
        elif copies := len(repeated_rows(run.ledger, first_too=False)):
            run.faults.add(
                breach(REPEATED, tree.files[0].address, None, f"{copies:,} extra copies")
            )
        if in_place and not (run.replaces_input or overwrite or tree.files[0].document.mark):
            run.faults.add(breach(ORIGINAL_KEPT, tree.files[0].address))
        return finish(run, verbatim)


def _lies_in(out: Place, address: str) -> bool:
    if not out.local:
        return address.startswith(out.address())
    return Path(address).is_file() and Path(address).resolve().is_relative_to(out.local.resolve())


def _take(run: Run, tree: Tree, labeller: TreeLabeller, screen: Screen) -> None:
    lock = threading.Lock()

    def work(batch: Batch) -> Draft:
        rows = verbatim(batch, table.FIELDS)
        strays = batch.elements.strays["name"].unique(maintain_order=True) if batch.elements else ()
        for name in strays if batch.file.document.kind == "urlset" else ():
            batch.require_alone()
            batch.breaches.append(breach(NOT_AN_ENTRY, batch.file.address, None, name))
        with lock:  # the first meaning of a prefix goes on the root
            needed = root_namespaces(batch).items()
            clashing = {
                p: uri for p, uri in needed if not p or run.namespaces.setdefault(p, uri) != uri
            }
        batch.breaches += screen.report(rows, batch.file.address, batch.lines)
        locs: pl.Series = rows["loc"]
        xml = declare_locally(rows["xml"], clashing)
        return run.ledger.draft(locs, xml, labeller.labels(batch, locs), rows["news"])

    for draft in tree.map(work, share=any_files):
        run.ledger.add(draft)
