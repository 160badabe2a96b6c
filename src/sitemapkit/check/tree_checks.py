"""Runs every check of one tree, reading it once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from sitemapkit.check import addresses, engines, extensions, files, robots, structure, values
from sitemapkit.check.checked_batch import CheckedBatch
from sitemapkit.check.collector import Collector
from sitemapkit.check.locations import Locations
from sitemapkit.check.pages import Sampling
from sitemapkit.check.url_table import StoredBatch, UrlTable
from sitemapkit.core import urltext
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import Progress
from sitemapkit.core.spill import Spill
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.transport.folders import FolderSite
from sitemapkit.read.tree import Tree
from sitemapkit.rules import locs, waste
from sitemapkit.sections.labels import Census
from sitemapkit.sections.matching import Matcher
from sitemapkit.sections.selectors import SectionRules
from sitemapkit.sections.trees import TreeLabeller


@dataclass(frozen=True, kw_only=True)
class Options:
    """What holds for every tree of a run. `verified` are the origins given with --cross-site."""

    engines: Sequence[str]
    verified: Sequence[str]
    search_console: bool
    sections: SectionRules
    exclude: Matcher | None
    sampling: Sampling | None
    fetching: Fetching
    now: datetime
    progress: Progress


class Seen:
    """What the trees of a run have held so far."""

    def __init__(self, spill: Spill, collector: Collector) -> None:
        self.collector = collector
        self.url_table = UrlTable(spill, collector)
        self.return_links = extensions.ReturnLinks(self.url_table)
        self.census = Census(spill)
        self.excluded = 0


@dataclass(frozen=True)
class _BatchSummary:
    """What a worker returns about one batch."""

    stored: StoredBatch
    keys: pl.DataFrame
    variants: pl.DataFrame
    links: extensions.Links | None
    totals: Sequence[files.Totals]
    census: pl.DataFrame | None
    origins: Sequence[str]
    excluded: int


class TreeChecks:
    """The checks of one tree."""

    def __init__(self, tree: Tree, locations: Locations, options: Options, seen: Seen) -> None:
        self._tree, self._locations, self._options, self._seen = tree, locations, options, seen
        self._collector, self._robots = seen.collector, locations.robots
        self._engines, self._now = options.engines, options.now
        self._labeller = TreeLabeller(tree, options.sections, locations.site_url)
        self.origins: dict[str, None] = {}
        """The sites whose pages the tree may list, and does."""
        self._totals: defaultdict[SitemapFile, files.Totals] = defaultdict(files.Totals)
        self._indexes: list[Batch] = []

    def run(self) -> None:
        """Read the tree and put every breach in the collector."""
        seen = self._seen
        for summary in self._tree.map(
            self._check_batch, self._indexes.append, self._locations.batch_key
        ):
            self._check_indexes()
            start = seen.url_table.add(summary.stored, summary.keys, summary.variants)
            if summary.links:
                seen.return_links.add(summary.links, start)
            if summary.census is not None:
                seen.census.add(summary.census)
            for file, totals in zip(summary.stored.files, summary.totals, strict=True):
                self._totals[file] += totals
            seen.excluded += summary.excluded
            self.origins |= dict.fromkeys(summary.origins)
        self._check_indexes()
        self._collector.extend(self._whole_tree())

    def unchecked(self) -> Iterator[str]:
        """After the run, say what could not be checked."""
        yield from self._locations.unchecked(self.origins)
        ours = {file.section for file in self._tree.files if file.parent and file.document.mark}
        if len(ours) > 1:
            yield "The sections' indexes, which the top index does not list. Name one to check it."

    def _check_batch(self, batch: Batch) -> _BatchSummary:
        damaged = batch.damaged_files()
        checked = CheckedBatch(batch, self._collector, self._options.exclude)
        given = checked.rows["loc"]
        scope = self._locations.scope(batch.file, given)
        encoded, suspect, unusual = addresses.repaired(given, scope)
        urls = urltext.identity(encoded, repaired=True)
        urls = checked.exclude(urls)
        if not (batch.file.section and (batch.file.document.mark or not self._options.sections)):
            checked.labels = self._labeller.labels(batch, urls.fill_null(given).fill_null(""))

        structure.check_encoding(checked)
        structure.check_structure(checked)
        addresses.check_spelling(checked, urls, suspect, scope)
        for rule, entries in waste.wasteful(urls, unusual, scope.pages):
            checked.flag_entries(rule, "loc", entries)
        if addresses.outside(urls, scope).any():
            scope, unnamed = self._locations.granted(batch, scope, urls)
            checked.flag(locs.LOC_OTHER_HOST, "loc", unnamed)
            addresses.check_placement(checked, urls, scope)
        if "yandex" in self._engines and self._locations.url(batch.file):
            strict = replace(scope, origins=scope.origins[:1], any_folder=False)
            waived = addresses.outside(urls, strict) & ~addresses.outside(urls, scope)
            checked.flag(engines.YANDEX_OUT_OF_SCOPE, "loc", waived)
        dates = values.check_dates(checked, self._now)
        values.check_changefreq_and_priority(checked)
        extensions.check_items(checked, scope, self._robots, self._now)
        if self._engines:
            engines.check_entries(checked, urls)
        origins = [each for each in scope.origins if urls.str.starts_with(f"{each}/").any()]
        for rule, agent in self._crawlers(robots.URL_DISALLOWED):
            checked.flag(rule, "loc", self._robots.blocks(encoded, origins, agent))

        news = checked.rows["news"].is_not_null() if "news" in checked.rows.columns else False
        counts = checked.by_file(pl.len(), pl.sum("news"), news=news).fill_null(0).rows()
        return _BatchSummary(
            *self._seen.url_table.store(checked, urls),
            self._seen.url_table.variants(urls, unusual),
            extensions.check_alternates(checked, urls, scope),
            [
                files.Totals(entries, articles, each, file.address not in damaged)
                for file, (entries, articles), each in zip(batch.files, counts, dates, strict=True)
            ],
            None if checked.labels is None else Census.count(checked.labels),
            origins,
            len(checked.excluded),
        )

    def _check_indexes(self) -> None:
        """Indexes wait until their children are located, since that may show a folder's address."""
        while self._indexes:
            batch = self._indexes.pop(0)
            self._totals[batch.file] += files.Totals(batch.height, whole=batch.lossless)
            reported = len(batch.breaches)  # by the reader
            checked = CheckedBatch(batch, self._collector)
            structure.check_encoding(checked)
            given = checked.rows["loc"]
            scope = self._locations.scope(batch.file, given, for_index=True)
            urls, suspect, unusual = addresses.repaired(given, scope)
            urls = urltext.identity(urls, repaired=True)
            structure.check_structure(checked)
            addresses.check_spelling(checked, urls, suspect, scope, relative=files.CHILD_RELATIVE)
            values.check_dates(checked, self._now)
            for rule, entries in waste.wasteful(urls, unusual, scope.base):
                if rule in waste.MISTAKES:
                    checked.flag_entries(rule, "loc", entries)
            scope, _ = self._locations.granted(batch, scope, urls)
            addresses.check_placement(checked, urls, scope, files.CHILD_PLACEMENT)
            checked.flag(
                files.CHILD_REPEATED, "loc", urls.is_not_null() & ~urls.is_first_distinct()
            )
            self._collector.add(*batch.breaches[reported:])

    def _whole_tree(self) -> Iterator[Breach]:
        totals = {file: self._totals[file] for file in self._tree.files if file in self._totals}
        yield from files.check_files(totals, self._now)
        for file in self._tree.files:
            # A server may compress a compressed file again, so only local files are reported.
            if file.gzip_layers > 1 and isinstance(self._tree.site, FolderSite):
                yield breach(files.GZIP_TWICE, file.address)
            if self._engines:
                yield from engines.check_file(file)
        urls = {file: url for file in self._tree.files if (url := self._locations.url(file))}
        for rule, agent in self._crawlers(robots.SITEMAP_DISALLOWED):
            yield from self._robots.blocked_files(rule, urls, agent)
        yield from self._locations.undeclared(self.origins)
        yield from self._robots.faults()

    def _crawlers(self, for_google: Rule) -> list[tuple[Rule, str]]:
        others = ((engines.DISALLOWED[name], engines.AGENTS[name]) for name in self._engines)
        return [(for_google, robots.GOOGLEBOT), *others]
