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
from sitemapkit.rules import exclusions, hreflang
from sitemapkit.rules.day_order import DayOrder, Signs
from sitemapkit.rules.item_repairs import codes
from sitemapkit.rules.screen import Screen, Screened
from sitemapkit.sections.labels import Labeller
from sitemapkit.tables.chunk import Chunk
from sitemapkit.tables.crawls import with_verdicts
from sitemapkit.tables.nested import with_extensions

Picker = Callable[[pl.Series], pl.Series]
_STILL_THERE = ("", exclusions.UNANSWERED.id)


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
        kept, items, base = screened.entries, screened.items, self.screen.scope.base
        own_site = self._is_own(screened.aside["loc"])
        notes = Notes(gone=parcel(keys(screened.aside["loc"].filter(own_site)).to_frame()))
        if {"language", "group"} <= set(kept.columns):
            elsewhere = screened.aside.filter(~own_site)
            notes = replace(notes, members=parcel(_members(screened, elsewhere, chunk.source)))
        if "alternates" in items:
            items["alternates"] = self._links(screened, chunk.source)
            edges = link_lists.edges(items["alternates"], keys(kept["loc"]))
            notes = replace(notes, edges=parcel(edges))

        labels = self.labeller.labels(kept, base, rules_first=chunk.rules_first)
        if self.split_languages:
            labels = languages.with_languages(labels, kept, items.get("alternates"), base)
        xml = entries.render(kept, items=items)
        is_news = entries.has_news(xml) if "news" in items else None
        return _Taken(
            self.ledger.draft(kept["loc"], xml, labels, is_news),
            notes,
            list(map(self.faults.summary, chunk.located(screened.breaches))),
            screened.excluded,
            screened.rejected,
            [column for column, found in items.items() if found.height],
            parcel(kept.select("loc")) if self.keeps_urls else None,
        )

    def _is_own(self, urls: pl.Series) -> pl.Series:
        hosts = (pl.escape_regex(each.partition("://")[2]) for each in self.screen.scope.origins)
        return urls.str.contains(f"^https?://(?:{'|'.join(hosts)})/")

    def _links(self, screened: Screened, source: str) -> pl.DataFrame:
        """Do to each entry's links all that needs no other entry."""
        kept, links = (
            screened.entries,
            screened.items["alternates"].select(link_lists.LINKS.names()),
        )
        for picks in filter(None, (self.excludes, self.disallowed)):
            dead = picks(links["href"]) & self._is_own(links["href"])
            found = links.with_columns(line=kept["line"].gather(links["entry"])).filter(dead)
            link = pl.format("{} {}", "hreflang", "href")
            screened.breaches.extend(breaches(TARGET_LEFT_OUT, source, found, link))
            links = links.filter(~dead)
        if "language" in kept.columns:
            lacking = link_lists.without_self(links, keys(kept["loc"]))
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


def _members(screened: Screened, elsewhere: pl.DataFrame, source: str) -> pl.DataFrame:
    """Return the pages that have a group. Those on other hosts are not listed, but are linked."""
    if "verdict" in elsewhere.columns:
        elsewhere = elsewhere.filter(pl.col("verdict").fill_null("").is_in(_STILL_THERE))
    elsewhere = elsewhere.filter(
        ~pl.col("loc").str.contains("^https?://[^/]*@"),
        ~pl.col("given").str.contains("^[^#]*#[/!]"),
        pl.col("loc").str.len_bytes() <= protocol.MAX_LOC_LENGTH,
    )
    columns = ("line", "loc", "language", pl.col("group").str.strip_chars())
    pages = pl.concat(each.select(columns) for each in (screened.entries, elsewhere))
    members, faults = _own_links(pages.filter(pl.col("group") != ""), source)
    screened.breaches.extend(faults)
    return members


def _own_links(pages: pl.DataFrame, source: str) -> tuple[pl.DataFrame, list[Breach]]:
    """Return each page's link to itself, by its `language`."""
    rule = hreflang.hreflang_invalid
    links = pages.with_columns(keys(pages["loc"]), hreflang=codes(pages["language"]), href="loc")
    known = links["hreflang"].str.contains(hreflang.CODE).fill_null(False)
    return links.filter(known), breaches(rule, source, links.filter(~known), rule.value)
