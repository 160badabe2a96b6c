"""All that is done to one chunk of rows by itself, in any thread or on any machine."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import polars as pl

from sitemapkit.build.hreflang import languages
from sitemapkit.build.hreflang.alternates import Notes
from sitemapkit.build.hreflang.chunk_links import ChunkLinker
from sitemapkit.build.store.entry_store import EntryStore, NewSegment
from sitemapkit.build.xml import digests, entries
from sitemapkit.core import urltext
from sitemapkit.core.faults import Faults, Summary, breaches
from sitemapkit.core.table import patch
from sitemapkit.rules import twins, waste
from sitemapkit.rules.day_order import DayOrder, Signs
from sitemapkit.rules.screen import Screen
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
        # In two steps, so that the rows have left memory before their entries are copied.
        store, describe = self._render(self.strip(with_verdicts(with_extensions(rows))), chunk)
        del loaded, rows
        return describe(store()), signs

    def _render(
        self, rows: pl.DataFrame, chunk: Chunk
    ) -> tuple[Callable[[], NewSegment], Callable[[NewSegment], StoredChunk]]:
        screen = self.screens(rows["loc"])
        rows = rows.with_columns(has_escapes=pl.col("loc").str.contains("%", literal=True))
        screened = screen(rows, chunk.source, self.excludes)
        kept, base = screened.entries, screen.scope.section_base
        # The escapes that we make ourselves are spelt as in an identity.
        may_differ = kept["has_escapes"] | kept["unusual"]
        identities = patch(kept["loc"], may_differ, partial(urltext.identity, repaired=True))
        own_keys, aside = identities.hash().alias("key"), screened.aside
        pages = screen.scope.pages
        for rule, places in waste.wasteful(kept["loc"], kept["unusual"], pages, kept["path"]):
            screened.breaches.extend(
                breaches(rule, chunk.source, kept["line", "loc"][places], "loc")
            )
        excluded = aside.filter(outcome="excluded")["loc"]
        linker = ChunkLinker(screen, self.excludes, self.x_default, chunk.source)
        items, notes, link_faults = linker.link(screened, own_keys)
        screened.breaches.extend(link_faults)

        by_folder = kept if base == pages else kept.drop("path")
        labels = self.labeller.labels(by_folder, base, rules_first=chunk.rules_first)
        if self.split_languages:
            labels = languages.with_languages(labels, kept, items.get("alternates"), base)
        if has_hashes := "content_hash" in kept.columns:
            kept = kept.with_columns(digests.of_hashes(identities, kept["content_hash"]))
            has_hashes = bool(kept["digest"].count())
        xml = entries.render_shared(kept, items)
        is_news = entries.has_news(xml) if "news" in items else None
        has_dates = "lastmod" in kept.columns and not (has_hashes or "news" in items)
        has_column = "section" in kept.columns and not chunk.rules_first
        from_column = kept["section"].is_not_null() if has_column else False
        columns = own_keys, xml, labels, is_news, from_column, has_hashes
        return partial(self.store.new_segment, *columns), partial(
            StoredChunk,
            notes=notes,
            variants=twins.variants(identities, kept["unusual"]),
            faults=list(map(self.faults.summary, chunk.located(screened.breaches))),
            excluded=screened.excluded,
            rejected=screened.rejected,
            extensions=[column for column, found in items.items() if found.height],
            touched=pl.concat([kept["loc"], excluded]) if self.is_update else None,
            has_hashes=has_hashes,
            source=chunk.source,
            dates=DateRange.of(kept["lastmod"]) if has_dates else DateRange(),
        )
