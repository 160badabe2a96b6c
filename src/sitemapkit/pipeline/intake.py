"""Takes the rows of `build` from its sources to the ledger."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

from sitemapkit.core import protocol
from sitemapkit.core.faults import Breach, breaches
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.spill import Spill
from sitemapkit.layout import languages, link_lists
from sitemapkit.layout.alternates import TARGET_LEFT_OUT, Alternates, Notes
from sitemapkit.layout.ledger import Draft, keys
from sitemapkit.layout.sections import Labeller
from sitemapkit.pipeline.run import Run
from sitemapkit.render import entries, extensions
from sitemapkit.rules import exclusions, hreflang
from sitemapkit.rules.day_order import DayOrder
from sitemapkit.rules.item_repairs import codes
from sitemapkit.rules.screen import Screen, Screened
from sitemapkit.sources.chunk import Chunk
from sitemapkit.sources.crawls import with_verdicts
from sitemapkit.sources.nested import with_extensions

Picker = Callable[[pl.Series], pl.Series]
_STILL_THERE = ("", exclusions.UNANSWERED.id)


@dataclass(frozen=True)
class _Taken:
    screened: Screened
    draft: Draft
    notes: Notes


@dataclass(frozen=True, kw_only=True)
class Intake:
    """`excludes` picks the URLs that the user leaves out, and `disallowed` those of robots.txt."""

    run: Run
    screen: Screen
    labeller: Labeller
    alternates: Alternates
    day_order: DayOrder
    excludes: Picker | None
    disallowed: Picker | None
    x_default: str | None
    split_languages: bool

    def take(self, chunks: Iterable[Chunk]) -> Iterator[pl.Series]:
        """Add the rows to the run's ledger, yielding the URLs of each batch."""
        run = self.run
        for taken in self._settled(chunks, run.ledger.spill):
            screened = taken.screened
            self.alternates.add(taken.notes, run.ledger.height)
            run.ledger.add(taken.draft)
            run.faults.add(*screened.breaches)
            run.counts.update(excluded=screened.excluded, rejected=screened.rejected)
            for column, items in screened.items.items():
                if items.height:
                    declare(run, column)
            run.target.progress("rows read", run.ledger.height + run.counts.total())
            yield screened.entries["loc"]

    def _settled(self, chunks: Iterable[Chunk], spill: Spill) -> Iterator[_Taken]:
        """Rows whose dates do not show their order wait until the whole column has been seen."""

        def work(chunk: Chunk, all_seen: bool = False) -> _Taken | Chunk:
            loaded = chunk.load()
            rows = self.day_order.apply(loaded, chunk.source, all_seen)
            if rows is None:
                return replace(chunk, load=partial(spill.get, spill.put(loaded)))
            return self._work(with_verdicts(with_extensions(rows)), chunk)

        waiting = []
        for done in ordered_map(work, chunks):
            if isinstance(done, Chunk):
                waiting.append(done)
            else:
                yield done
        self.day_order.require_settled()
        for done in ordered_map(partial(work, all_seen=True), waiting):
            assert isinstance(done, _Taken)
            yield done

    def _work(self, rows: pl.DataFrame, chunk: Chunk) -> _Taken:
        screened = self.screen(rows, chunk.source, self.excludes)
        kept, items, base = screened.entries, screened.items, self.screen.scope.base
        own_site = self._is_own(screened.aside["loc"])
        notes = Notes(gone=keys(screened.aside["loc"].filter(own_site)))
        if {"language", "group"} <= set(kept.columns):
            elsewhere = screened.aside.filter(~own_site)
            notes = replace(notes, members=_members(screened, elsewhere, chunk.source))
        if "alternates" in items:
            items["alternates"] = self._links(screened, chunk.source)

        labels = self.labeller.labels(kept, base, rules_first=chunk.rules_first)
        if self.split_languages:
            labels = languages.with_languages(labels, kept, items.get("alternates"), base)
        xml = entries.render(kept, items=items)
        is_news = entries.has_news(xml) if "news" in items else None
        draft = self.run.ledger.draft(kept["loc"], xml, labels, is_news)
        if "alternates" in items:
            notes = replace(notes, edges=link_lists.edges(items["alternates"], draft.hashes["key"]))
        return _Taken(screened, draft, notes)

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
