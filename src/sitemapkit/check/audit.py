"""Runs every check over a tree, reading it once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from sitemapkit.check import addresses, engines, files, links, robots, structure, values
from sitemapkit.check.register import URL_DUPLICATE, Leaf, Register
from sitemapkit.check.results import counted
from sitemapkit.check.sheet import Sheet
from sitemapkit.check.tally import Tally
from sitemapkit.check.territory import Territory
from sitemapkit.core import urltext
from sitemapkit.core.faults import Breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.spill import Spill
from sitemapkit.read import faults
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.transport.folders import FolderSite
from sitemapkit.read.tree import Tree
from sitemapkit.rules import locs
from sitemapkit.sections.labels import Census

Labeller = Callable[[Batch, pl.Series], pl.Series | None]
"""Labels a batch's URLs, or returns None if its file's section holds for all of them."""

# After any of these, some of the tree's entries were not seen.
UNREAD = faults.LOSSY - {faults.BARE_AMPERSAND, faults.TEXT_NOT_URL}


@dataclass(frozen=True)
class _Seen:
    """What a worker hands back about one batch."""

    leaf: Leaf
    keys: pl.DataFrame
    links: links.Links | None
    totals: Sequence[files.Totals]
    census: pl.DataFrame | None
    origins: Sequence[str]


class Audit:
    """One run of `check`, from the first file to the rules that span all of them."""

    def __init__(
        self,
        tree: Tree,
        tally: Tally,
        territory: Territory,
        spill: Spill,
        labeller: Labeller,
        engines: Sequence[str],
        now: datetime,
    ) -> None:
        self._tree, self._tally, self._territory = tree, tally, territory
        self._labeller, self._engines, self._now = labeller, engines, now
        self._robots = territory.robots
        self.register = Register(spill, tally)
        self.census = Census(spill)
        self.origins: dict[str, None] = {}
        """The sites whose pages the tree may list, and does."""
        self._returns = links.Returns(self.register)
        self._totals: defaultdict[SitemapFile, files.Totals] = defaultdict(files.Totals)
        self._indexes: list[Batch] = []

    @property
    def complete(self) -> bool:
        """Tell whether every entry of the tree was seen."""
        return self._tally.broken.isdisjoint(UNREAD)

    def run(self) -> None:
        """Read the tree and put every breach in the tally."""
        for seen in self._tree.map(self._examine, self._indexes.append, self._territory.likeness):
            self._examine_indexes()
            start = self.register.add(seen.leaf, seen.keys)
            if seen.links:
                self._returns.add(seen.links, start)
            if seen.census is not None:
                self.census.add(seen.census)
            for file, totals in zip(seen.leaf.files, seen.totals, strict=True):
                self._totals[file] = self._totals[file] + totals if file in self._totals else totals
            self.origins |= dict.fromkeys(seen.origins)
        self._examine_indexes()
        for found in self._whole_tree():
            self._tally.add(found)

    def unchecked(self) -> Iterator[str]:
        """After the run, say what could not be checked."""
        if not self.complete:
            yield "Whatever was in the files, or parts of files, that could not be read."
        yield from self._territory.unchecked(self.origins)
        ours = {file.section for file in self._tree.files if file.parent and file.document.mark}
        if len(ours) > 1:
            yield "The sections' indexes, which sitemap.xml does not list. Name one to check it."
        if self._returns.unknown:
            count = counted(self._returns.unknown, "hreflang link")
            yield f"The return of {count} to pages that these sitemaps were not seen to list."

    def _examine(self, batch: Batch) -> _Seen:
        damaged = batch.damaged_files()
        sheet = Sheet(batch, self._tally)
        given = sheet.rows["loc"]
        scope = self._territory.scope(batch.file, given)
        encoded, suspect = addresses.repaired(given, scope)
        urls = urltext.identity(encoded, repaired=True)
        sheet.labels = self._labeller(batch, urls.fill_null(given).fill_null(""))

        structure.check_encoding(sheet)
        structure.check_structure(sheet)
        addresses.check_spelling(sheet, urls, suspect, scope)
        if addresses.outside(urls, scope).any():
            scope, unnamed = self._territory.granted(batch, scope, urls)
            sheet.flag(locs.LOC_OTHER_HOST, "loc", unnamed)
            addresses.check_placement(sheet, urls, scope)
        if "yandex" in self._engines and self._territory.url(batch.file):
            strict = replace(scope, origins=scope.origins[:1], any_folder=False)
            waived = addresses.outside(urls, strict) & ~addresses.outside(urls, scope)
            sheet.flag(engines.YANDEX_OUT_OF_SCOPE, "loc", waived)
        dates = values.check_dates(sheet, self._now)
        values.check_hints(sheet)
        links.check_items(sheet, scope, self._robots, self._now)
        if self._engines:
            engines.check_entries(sheet, urls)
        origins = [each for each in scope.origins if urls.str.starts_with(f"{each}/").any()]
        for rule, agent in self._crawlers(robots.URL_DISALLOWED):
            sheet.flag(rule, "loc", self._robots.blocks(encoded, origins, agent))

        news = sheet.rows["news"].is_not_null() if "news" in sheet.rows.columns else False
        counts = sheet.by_file(pl.len(), pl.sum("news"), news=news).fill_null(0).rows()
        return _Seen(
            *self.register.leaf(sheet, urls),
            links.check_alternates(sheet, urls, scope),
            [
                files.Totals(entries, articles, each, file.address not in damaged)
                for file, (entries, articles), each in zip(batch.files, counts, dates, strict=True)
            ],
            None if sheet.labels is None else Census.count(sheet.labels),
            origins,
        )

    def _examine_indexes(self) -> None:
        """They wait until their children are located, since that may tell a folder's address."""
        while self._indexes:
            batch = self._indexes.pop(0)
            self._totals[batch.file] += files.Totals(batch.height, whole=batch.lossless)
            reported = len(batch.breaches)  # by the reader
            sheet = Sheet(batch, self._tally)
            structure.check_encoding(sheet)
            given = sheet.rows["loc"]
            scope = self._territory.scope(batch.file, given, for_index=True)
            urls, suspect = addresses.repaired(given, scope)
            urls = urltext.identity(urls, repaired=True)
            structure.check_structure(sheet)
            addresses.check_spelling(sheet, urls, suspect, scope, relative=files.CHILD_RELATIVE)
            values.check_dates(sheet, self._now)
            found = addresses.misplaced(urls, self._territory.granted(batch, scope, urls)[0])
            sheet.flag(files.CHILD_OTHER_SITE, "loc", found.host | found.scheme)
            sheet.flag(files.CHILD_OUTSIDE_FOLDER, "loc", found.folder)
            sheet.flag(files.CHILD_REPEATED, "loc", urls.is_not_null() & ~urls.is_first_distinct())
            self._tally.add(*batch.breaches[reported:])

    def _whole_tree(self) -> Iterator[Breach]:
        yield from files.check_files({file: self._totals[file] for file in self._read_files()})
        if isinstance(self._tree.site, FolderSite):
            yield from files.check_packing(self._tree.files)
        for file in self._tree.files if self._engines else ():
            yield from engines.check_file(file)
        if URL_DUPLICATE in self._tally.active:
            yield from self.register.duplicates()
        yield from self._returns.faults(self.origins if self.complete else ())
        urls = {file: url for file in self._tree.files if (url := self._territory.url(file))}
        for rule, agent in self._crawlers(robots.SITEMAP_DISALLOWED):
            yield from self._robots.blocked_files(rule, urls, agent)
        yield from self._territory.undeclared(self.origins)
        yield from self._robots.faults()

    def _read_files(self) -> Iterator[SitemapFile]:
        return (file for file in self._tree.files if file in self._totals)

    def _crawlers(self, for_google: Rule) -> list[tuple[Rule, str]]:
        others = ((engines.DISALLOWED[name], engines.AGENTS[name]) for name in self._engines)
        return [(for_google, robots.GOOGLEBOT), *others]
