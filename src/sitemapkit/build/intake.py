"""Takes the rows of `build` from its sources to the ledger."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from sitemapkit.build.hreflang import languages, link_lists
from sitemapkit.build.hreflang.alternates import TARGET_LEFT_OUT, Alternates, Notes
from sitemapkit.build.ledger.ledger import Draft, Ledger, keys
from sitemapkit.build.run import Run
from sitemapkit.build.xml import entries, extensions
from sitemapkit.core import protocol
from sitemapkit.core.faults import Breach, Faults, Summary, breaches
from sitemapkit.core.spill import Parcel
from sitemapkit.rules import hreflang
from sitemapkit.rules.day_order import DayOrder, Signs
from sitemapkit.rules.item_repairs import codes
from sitemapkit.rules.screen import Screen, Screened
from sitemapkit.sections.labels import Labeller
from sitemapkit.tables.chunk import Chunk
from sitemapkit.tables.crawls import with_verdicts
from sitemapkit.tables.nested import with_extensions

Picker = Callable[[pl.Series], pl.Series]


@dataclass(frozen=True)
class _Taken:
    """What became of a chunk. `extensions` are the columns that had items."""

    draft: Draft
    notes: Notes
    faults: list[Summary]
    excluded: int
    rejected: int
    extensions: list[str]
    locs: Parcel | None


Done = tuple[_Taken | Chunk, Signs]
"""A chunk comes back if its dates do not show their order, to wait until all have been seen."""


def take(
    run: Run, intake: "Intake", alternates: Alternates, done: Iterable[Done]
) -> list[pl.Series]:
    """Add what `intake` has done to the run's ledger. Return the URLs, if it `keeps_urls`."""
    spill, urls = run.ledger.spill, []

    def settled() -> Iterator[_Taken | Chunk]:
        waiting = []
        for taken, signs in done:
            intake.day_order.note(signs)
            if isinstance(taken, Chunk):
                waiting.append(taken)
            else:
                yield taken
        intake.day_order.require_settled()
        yield from (taken for taken, _ in spill.map(partial(intake, all_seen=True), waiting))

    for taken in settled():
        assert isinstance(taken, _Taken)
        alternates.add(taken.notes, run.ledger.height)
        run.ledger.add(taken.draft)
        run.faults.merge(taken.faults)
        run.counts.update(excluded=taken.excluded, rejected=taken.rejected)
        for column in taken.extensions:
            declare(run, column)
        run.target.progress("rows read", run.ledger.height + run.counts.total())
        if taken.locs:
            urls.append(spill.get(taken.locs.ticket)["loc"])
    return urls


@dataclass(frozen=True, kw_only=True)
class Intake:
    """All that is done to a chunk by itself, in any thread or on any machine.

    `excludes` picks the URLs that the user leaves out, and `disallowed` those of robots.txt.
    """

    ledger: Ledger
    faults: Faults
    screen: Screen
    labeller: Labeller
    day_order: DayOrder
    excludes: Picker | None
    disallowed: Picker | None
    x_default: str | None
    split_languages: bool
    keeps_urls: bool

    def __call__(self, chunk: Chunk, all_seen: bool = False) -> Done:
        spill, loaded = self.ledger.spill, chunk.load()
        rows, signs = self.day_order.apply(loaded, chunk.source, all_seen)
        if rows is None:
            return replace(chunk, load=partial(spill.get, spill.put(loaded))), signs
        return self._take(with_verdicts(with_extensions(rows)), chunk), signs

    def _take(self, rows: pl.DataFrame, chunk: Chunk) -> _Taken:
        screened, parcel = self.screen(rows, chunk.source, self.excludes), self.ledger.spill.parcel
        kept, items, base = screened.entries, screened.items, self.screen.scope.section_base
        aside = screened.aside
        excluded = aside.filter(outcome="excluded")["loc"]
        rejected = aside.filter(outcome="rejected")["loc"]
        gone = pl.concat([excluded, rejected.filter(self.screen.is_own(rejected))])
        notes = Notes(gone=parcel(keys(gone).to_frame()))
        if {"language", "group"} <= set(kept.columns):
            notes = replace(notes, members=parcel(self._members(screened, chunk.source)))
        if "alternates" in items:
            items["alternates"] = self._links(screened, chunk.source)
            edges = link_lists.edges(items["alternates"], keys(kept["loc"], repaired=True))
            notes = replace(notes, edges=parcel(edges))

        labels = self.labeller.labels(kept, base, rules_first=chunk.rules_first)
        if self.split_languages:
            labels = languages.with_languages(labels, kept, items.get("alternates"), base)
        xml = entries.render(kept, items=items)
        is_news = entries.has_news(xml) if "news" in items else None
        has_column = "section" in kept.columns and not chunk.rules_first
        from_column = kept["section"].is_not_null() if has_column else False
        return _Taken(
            self.ledger.draft(kept["loc"], xml, labels, is_news, from_column, repaired=True),
            notes,
            list(map(self.faults.summary, chunk.located(screened.breaches))),
            screened.excluded,
            screened.rejected,
            [column for column, found in items.items() if found.height],
            parcel(pl.concat([kept["loc"], excluded]).to_frame()) if self.keeps_urls else None,
        )

    def _members(self, screened: Screened, source: str) -> pl.DataFrame:
        """Return the pages that have a group. Those outside the tree are linked, not listed."""
        columns = ("line", "loc", "language", pl.col("group").str.strip_chars())
        has_group = pl.col("group").str.strip_chars() != ""
        hidden = screened.aside.filter(has_group, outcome="excluded")
        hidden = hidden.filter(~self.screen.is_own(hidden["loc"]))
        screened.breaches.extend(breaches(TARGET_LEFT_OUT, source, hidden, "loc"))
        linked = (screened.entries, screened.aside.filter(outcome="outside"))
        pages = pl.concat(each.filter(has_group).select(columns) for each in linked)
        members, faults = _own_links(pages, source)
        screened.breaches.extend(faults)
        return members

    def _links(self, screened: Screened, source: str) -> pl.DataFrame:
        """Do to each entry's links all that needs no other entry."""
        kept, links = (
            screened.entries,
            screened.items["alternates"].select(link_lists.LINKS.names()),
        )
        for picks in filter(None, (self.excludes, self.disallowed)):
            dead = picks(links["href"]).fill_null(False)
            found = links.with_columns(line=kept["line"].gather(links["entry"])).filter(dead)
            link = pl.format("{} {}", "hreflang", "href")
            screened.breaches.extend(breaches(TARGET_LEFT_OUT, source, found, link))
            links = links.filter(~dead)
        if "language" in kept.columns:
            lacking = link_lists.without_self(links, keys(kept["loc"], repaired=True))
            pages = kept.with_row_index("entry")[links["entry"].filter(lacking).unique()]
            own, faults = _own_links(
                pages.filter(pl.col("language").str.strip_chars() != ""), source
            )
            screened.breaches.extend(faults)
            links = link_lists.appended(links, own)
        return link_lists.with_default(links, self.x_default)


def declare(run: Run, column: str) -> None:
    """Have the files declare an extension's namespace."""
    prefix = extensions.PREFIXES[column]
    run.namespaces[prefix] = protocol.EXTENSION_NAMESPACES[prefix]


def _own_links(pages: pl.DataFrame, source: str) -> tuple[pl.DataFrame, list[Breach]]:
    """Return each page's link to itself, by its `language`."""
    rule = hreflang.HREFLANG_INVALID
    links = pages.with_columns(keys(pages["loc"]), hreflang=codes(pages["language"]), href="loc")
    known = links["hreflang"].str.contains(hreflang.CODE).fill_null(False)
    return links.filter(known), breaches(rule, source, links.filter(~known), rule.value)
