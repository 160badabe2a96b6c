"""The stages of `build`, in their order. Nothing published changes before the last."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sitemapkit.build.content_dates import date_by_content
from sitemapkit.build.duplicates import merge_duplicates
from sitemapkit.build.finishing import LOG, finished
from sitemapkit.build.hosts import totals
from sitemapkit.build.hosts.dividing import divide
from sitemapkit.build.hosts.folders import HostFolders
from sitemapkit.build.hosts.robots_txt import make_robots_folders
from sitemapkit.build.hosts.screens import HostScreens
from sitemapkit.build.hreflang.alternates import Alternates, SiteLinks
from sitemapkit.build.hreflang.languages import split_sections
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.intake.rows import as_written, judge_rows, store_rows
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.only.others import replace_sections
from sitemapkit.build.preparing import prepare
from sitemapkit.build.publish.publishing import Job, publish
from sitemapkit.build.result import BuildResult
from sitemapkit.build.site import Site, opened
from sitemapkit.build.sources.cut_rows import refuse_cut_urls
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.build.update import UrlSet, expire_news, keep_untouched
from sitemapkit.core.errors import ShrinkError, SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Stopwatch
from sitemapkit.core.spill import Buckets, Spill
from sitemapkit.rules.screen import Screen
from sitemapkit.tables.chunk import Reading


def run_build(options: BuildOptions) -> tuple[BuildResult, Reading]:
    """Return the result, and what was learned of the sources."""
    watch = Stopwatch(LOG)
    with contextlib.ExitStack() as stack:
        run = _many_hosts if options.has_many_hosts else _one_site
        result, reading = run(options, stack, watch)
    return finished(result, watch), reading


def _one_site(
    options: BuildOptions, stack: contextlib.ExitStack, watch: Stopwatch
) -> tuple[BuildResult, Reading]:
    source = options.source()
    with watch.stage("open"):
        site = stack.enter_context(opened(options))
    spill = source.spill(site.folder) if isinstance(source, Distributed) else Spill()
    store = site.new_store(stack.enter_context(spill))
    with watch.stage("read"):
        new, links, touched, reading = store_rows(options, source, store)
        refuse_cut_urls(reading, store.contains, site.old.previous, options.is_update)
    with watch.stage("merge"):
        new, [hashes] = _merge(options, [site], new, links, touched, Screen(options.scope))
        judge_rows(options, new, reading)
    with watch.stage("plan"):
        job = _plan(options, site, replace(new, old_hashes=hashes))
    return publish([job], watch)[0], reading


def _many_hosts(
    options: BuildOptions, stack: contextlib.ExitStack, watch: Stopwatch
) -> tuple[BuildResult, Reading]:
    source, screens = options.source(), HostScreens(options)
    with watch.stage("open"):
        folders = HostFolders(options, stack)
    store = EntryStore(stack.enter_context(Spill()), compare=False)
    with watch.stage("read"):
        new, links, touched, reading = store_rows(options, source, store, screens)
    with watch.stage("open"):
        sites = folders.sites(screens.hosts)
    with watch.stage("merge"):
        if not sites:
            judge_rows(options, new, reading)
            raise SourceError(f"No host has a tree at {options.out}. Build from the whole list.")
        new, hashes = _merge(options, [*sites.values()], new, links, touched, screens.of(sites))
        judge_rows(options, new, reading)
        stores = divide(new, sites, screens.start)

    def plan(item: tuple[str, Buckets | None]) -> Job | ShrinkError | None:
        host, old_hashes = item
        site, store = sites[host], stores[host]
        if not (store.height or site.old.previous.files):
            return None
        refuse_cut_urls(reading, store.contains, site.old.previous, options.is_update)
        own = replace(new, store=store, faults=Faults(), old_hashes=old_hashes)
        own = replace(own, as_written=partial(as_written, site.options, options.timezone))
        try:
            job = _plan(options, site, own)
        except ShrinkError as error:
            return error
        job.change.comparison.hashes.park()
        return job

    with watch.stage("plan"):
        found = dict(zip(sites, ordered_map(plan, zip(sites, hashes, strict=True)), strict=True))
        if errors := {host: each for host, each in found.items() if isinstance(each, ShrinkError)}:
            raise totals.shrink_error(errors, new.faults.findings())
    jobs = {host: each for host, each in found.items() if isinstance(each, Job)}
    make_robots_folders(options, jobs)
    results = publish(list(jobs.values()), watch)
    return totals.total(new, dict(zip(jobs, results, strict=True))), reading


def _merge(
    options: BuildOptions,
    sites: Sequence[Site],
    new: NewTree,
    links: SiteLinks,
    touched: UrlSet,
    screen: Screen,
) -> tuple[NewTree, Sequence[Buckets | None]]:
    """Do what needs the rows of all hosts. Also return each old tree's hashes, if it was read."""
    if options.only:
        return replace_sections(options, sites, merge_duplicates(new), links, screen.is_own)
    hashes: Sequence[Buckets | None] = [None] * len(sites)
    if options.is_update:
        new, hashes = keep_untouched(sites, new, touched)
    new = merge_duplicates(new)
    Alternates(new, links, options.scope.section_base, options.x_default).complete()
    if options.is_update:
        expire_news(new, options.now)
    return new, hashes


def _plan(options: BuildOptions, site: Site, new: NewTree) -> Job:
    """Do what needs one old tree, up to a change that has passed the guards."""
    new = date_by_content(site.options, site.old, new)
    if options.split_languages:
        split_sections(new.store, site.old.previous.sections, options.is_update)
    change = prepare(site.options, site.old, new, may_vanish=options.has_many_hosts)
    return Job(site.options, site.folder, change)
