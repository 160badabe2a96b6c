"""All that is done to one chunk of rows by itself, in any thread or on any machine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from sitemapkit.build.hreflang import languages, link_lists
from sitemapkit.build.hreflang.alternates import TARGET_LEFT_OUT, Notes
from sitemapkit.build.store.entry_store import EntryStore, NewSegment, keys
from sitemapkit.build.xml import digests, entries
from sitemapkit.core import urltext
from sitemapkit.core.faults import Breach, Faults, Summary, breaches
from sitemapkit.rules import hreflang, twins, waste
from sitemapkit.rules.day_order import DayOrder, Signs
from sitemapkit.rules.item_repairs import codes
from sitemapkit.rules.screen import Screen, Screened
from sitemapkit.rules.stamped_dates import DateRange
from sitemapkit.sections.labels import Labeller
from sitemapkit.tables.chunk import Chunk
from sitemapkit.tables.crawls import with_verdicts
from sitemapkit.tables.nested import with_extensions
from sitemapkit.tables.parameters import ParameterStripper

Picker = Callable[[pl.Series], pl.Series]
Screens = Callable[[pl.Series], Screen]


class StoredChunk(NamedTuple):
    """`extensions` are the columns that had items. `touched` has the URLs of an update."""

    segment: NewSegment
    notes: Notes
    variants: pl.DataFrame
    faults: list[Summary]
    excluded: int
    rejected: int
    extensions: list[str]
    touched: pl.Series | None
    has_hashes: bool
    source: str
    dates: DateRange


@dataclass(frozen=True, kw_only=True)
class Intake:
    """`excludes` picks the URLs that the user leaves out. `screens` gives the screen for URLs."""

    store: EntryStore
    faults: Faults
    screens: Screens
    labeller: Labeller
    strip: ParameterStripper
    day_order: DayOrder
    excludes: Picker | None
    x_default: str | None
    split_languages: bool
    is_update: bool

    def __call__(self, chunk: Chunk, all_seen: bool = False) -> tuple[StoredChunk | Chunk, Signs]:
        """Return the chunk unread if the order of day and month in its dates is still unknown."""
        spill, loaded = self.store.spill, chunk.load()
        rows, signs = self.day_order.apply(loaded, chunk.source, all_seen)
        if rows is None:
            return replace(chunk, load=partial(spill.get, spill.put(loaded))), signs
        return self._store(self.strip(with_verdicts(with_extensions(rows))), chunk), signs

    def _store(self, rows: pl.DataFrame, chunk: Chunk) -> StoredChunk:
        screen = self.screens(rows["loc"])
        screened = screen(rows, chunk.source, self.excludes)
        kept, items, base = screened.entries, screened.items, screen.scope.section_base
        identities = urltext.identity(kept["loc"], repaired=True)
        own_keys, aside = identities.hash().alias("key"), screened.aside
        for rule, places in waste.wasteful(kept["loc"], kept["unusual"], screen.scope.pages):
            screened.breaches.extend(
                breaches(rule, chunk.source, kept["line", "loc"][places], "loc")
            )
        excluded = aside.filter(outcome="excluded")["loc"]
        rejected = aside.filter(outcome="rejected")["loc"]
        gone = pl.concat([excluded, rejected.filter(screen.is_own(rejected))])
        notes = Notes(gone=(keys(gone).to_frame()))
        if {"language", "group"} <= set(kept.columns):
            notes = notes._replace(members=(self._members(screen, screened, chunk.source)))
        if "alternates" in items:
            items["alternates"] = self._links(screen, screened, own_keys, chunk.source)
            edges = link_lists.edges(items["alternates"], own_keys)
            notes = notes._replace(edges=(edges))

        labels = self.labeller.labels(kept, base, rules_first=chunk.rules_first)
        if self.split_languages:
            labels = languages.with_languages(labels, kept, items.get("alternates"), base)
        if has_hashes := "content_hash" in kept.columns:
            kept = kept.with_columns(digests.of_hashes(identities, kept["content_hash"]))
            has_hashes = bool(kept["digest"].count())
        xml = entries.render(kept, items=items)
        is_news = entries.has_news(xml) if "news" in items else None
        has_dates = "lastmod" in kept.columns and not (has_hashes or "news" in items)
        has_column = "section" in kept.columns and not chunk.rules_first
        from_column = kept["section"].is_not_null() if has_column else False
        return StoredChunk(
            self.store.new_segment(own_keys, xml, labels, is_news, from_column, has_hashes),
            notes,
            twins.variants(identities, kept["unusual"]),
            list(map(self.faults.summary, chunk.located(screened.breaches))),
            screened.excluded,
            screened.rejected,
            [column for column, found in items.items() if found.height],
            pl.concat([kept["loc"], excluded]) if self.is_update else None,
            has_hashes,
            chunk.source,
            DateRange.of(kept["lastmod"]) if has_dates else DateRange(),
        )

    def _members(self, screen: Screen, screened: Screened, source: str) -> pl.DataFrame:
        """Return the pages that have a group. Those outside the tree are linked, not listed."""
        columns = ("line", "loc", "language", pl.col("group").str.strip_chars())
        has_group = pl.col("group").str.strip_chars() != ""
        hidden = screened.aside.filter(has_group, outcome="excluded")
        hidden = hidden.filter(~screen.is_own(hidden["loc"]))
        screened.breaches.extend(breaches(TARGET_LEFT_OUT, source, hidden, "loc"))
        linked = (screened.entries, screened.aside.filter(outcome="outside"))
        pages = pl.concat(each.filter(has_group).select(columns) for each in linked)
        members, faults = _own_links(pages, source)
        screened.breaches.extend(faults)
        return members

    def _links(
        self, screen: Screen, screened: Screened, own_keys: pl.Series, source: str
    ) -> pl.DataFrame:
        """Do to each entry's links all that needs no other entry."""
        kept = screened.entries
        links = screened.items["alternates"].select(link_lists.LINKS.names())
        for picks in filter(None, (self.excludes, screen.disallowed)):
            dead = picks(links["href"]).fill_null(False)
            found = links.with_columns(line=kept["line"].gather(links["entry"])).filter(dead)
            link = pl.format("{} {}", "hreflang", "href")
            screened.breaches.extend(breaches(TARGET_LEFT_OUT, source, found, link))
            links = links.filter(~dead)
        if "language" in kept.columns:
            lacking = link_lists.without_self(links, own_keys)
            pages = kept.with_row_index("entry")[links["entry"].filter(lacking).unique()]
            own, faults = _own_links(
                pages.filter(pl.col("language").str.strip_chars() != ""), source
            )
            screened.breaches.extend(faults)
            links = link_lists.appended(links, own)
        return link_lists.with_default(links, self.x_default)


def _own_links(pages: pl.DataFrame, source: str) -> tuple[pl.DataFrame, list[Breach]]:
    """Return each page's link to itself, by its `language`."""
    rule = hreflang.HREFLANG_INVALID
    links = pages.with_columns(
        keys(pages["loc"], repaired=True), hreflang=codes(pages["language"]), href="loc"
    )
    known = links["hreflang"].str.contains(hreflang.CODE).fill_null(False)
    return links.filter(known), breaches(rule, source, links.filter(~known), rule.value)
