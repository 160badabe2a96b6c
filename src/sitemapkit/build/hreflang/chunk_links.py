"""Does to the links of one chunk of rows all that needs no other chunk."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from sitemapkit.build.hreflang import link_lists
from sitemapkit.build.hreflang.alternates import TARGET_LEFT_OUT, Notes
from sitemapkit.build.store.entry_store import keys
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.table import by_distinct
from sitemapkit.rules import hreflang
from sitemapkit.rules.item_repairs import codes
from sitemapkit.rules.screen import Screen, Screened


@dataclass(frozen=True)
class ChunkLinker:
    """`excludes` picks the URLs that the user leaves out. `source` is named in faults."""

    screen: Screen
    excludes: Callable[[pl.Series], pl.Series] | None
    x_default: str | None
    source: str

    def link(
        self, screened: Screened, own_keys: pl.Series
    ) -> tuple[dict[str, pl.DataFrame], Notes, list[Breach]]:
        """Return the items to render, the notes for the whole site, and the faults found."""
        screened = replace(screened, entries=screened.entries.with_columns(key=own_keys))
        items, aside = dict(screened.items), screened.aside
        faults: list[Breach] = []
        excluded = aside.filter(outcome="excluded")["loc"]
        rejected = aside.filter(outcome="rejected")["loc"]
        gone = pl.concat([excluded, rejected.filter(self.screen.is_own(rejected))])
        notes = Notes(gone=keys(gone).to_frame())
        if {"language", "group"} <= set(screened.entries.columns):
            notes = notes.with_members(self._members(screened, faults))
        if "alternates" in items:
            items["alternates"] = self._links(screened, own_keys, faults)
            notes = notes.with_links(link_lists.as_numbers(items["alternates"]), own_keys)
        return items, notes, faults

    def _members(self, screened: Screened, faults: list[Breach]) -> pl.DataFrame:
        """Return the pages that have a group. Those outside the tree are linked, not listed."""
        columns = ("line", "loc", "key", "language", pl.col("group").str.strip_chars())
        has_group = pl.col("group").str.strip_chars() != ""
        hidden = screened.aside.filter(has_group, outcome="excluded")
        hidden = hidden.filter(~self.screen.is_own(hidden["loc"]))
        faults += breaches(TARGET_LEFT_OUT, self.source, hidden, "loc")
        outside = screened.aside.filter(outcome="outside")
        linked = (screened.entries, outside.with_columns(keys(outside["loc"], repaired=True)))
        pages = pl.concat(each.filter(has_group).select(columns) for each in linked)
        return self._own_links(pages, faults)

    def _links(self, screened: Screened, own_keys: pl.Series, faults: list[Breach]) -> pl.DataFrame:
        kept, given = screened.entries, screened.items["alternates"]
        links = given.select(link_lists.LINKS.names())
        lists = given["list"].clear(kept.height).scatter(given["entry"], given["list"])
        for picks in filter(None, (self.excludes, self.screen.disallowed)):
            dead = picks(links["href"]).fill_null(False)
            found = links.with_columns(line=kept["line"].gather(links["entry"])).filter(dead)
            link = pl.format("{} {}", "hreflang", "href")
            faults += breaches(TARGET_LEFT_OUT, self.source, found, link)
            links = links.filter(~dead)
        if "language" in kept.columns:
            lacking = link_lists.without_self(links, own_keys)
            pages = kept.with_row_index("entry")[links["entry"].filter(lacking).unique()]
            pages = pages.filter(pl.col("language").str.strip_chars() != "")
            links = link_lists.appended(links, self._own_links(pages, faults))
            lists.scatter(pages["entry"], pages["entry"] + kept.height)  # no longer shared
        links = link_lists.with_default(links, self.x_default)
        return links.with_columns(lists[links["entry"]])

    def _own_links(self, pages: pl.DataFrame, faults: list[Breach]) -> pl.DataFrame:
        """Return each page's link to itself, by its `language`."""
        rule = hreflang.HREFLANG_INVALID
        links = pages.with_columns(hreflang=by_distinct(pages["language"], codes), href="loc")
        known = links["hreflang"].str.contains(hreflang.CODE).fill_null(False)
        faults += breaches(rule, self.source, links.filter(~known), rule.value)
        return links.filter(known)
