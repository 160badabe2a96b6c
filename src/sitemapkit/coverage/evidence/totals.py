"""Ties Search Console's exported totals to a tree's sections, or to its site."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.coverage.keys import normalised
from sitemapkit.coverage.listings import Listing, covers, held, sizes
from sitemapkit.coverage.store import Export


class Totals:
    """`is_ours` tells whether an export's site is the tree's."""

    def __init__(
        self,
        exports: Sequence[Export],
        listings: Sequence[Listing],
        is_ours: Callable[[str | None], bool],
    ) -> None:
        self._sizes = sizes(listings)
        self._by_listing: dict[Listing, Export] = {}
        self._by_name: dict[str, Export] = {}
        self.whole_site: Export | None = None
        self.notes: dict[str, None] = {}
        urls = normalised(pl.Series([each.url for each in listings], dtype=pl.String))
        by_url = dict(zip(urls, listings, strict=True))
        by_file = {each.name: each for each in listings if not each.url}
        for export in sorted(exports, key=lambda each: (each.rows["day"].max(), each.at)):
            listing = by_url.get(export.sitemap) if export.sitemap else None
            if not listing and not is_ours(export.site):
                continue
            listing = listing or by_file.get((export.sitemap or "").rpartition("/")[2])
            if listing and export.section and set(listing.urls) != {export.section}:
                self.notes[
                    f"{export.name} does not count for {export.section!r}, whatever --section "
                    f"said: it is filtered to {listing.name}."
                ] = None
            if not (export.rows["indexed"] + export.rows["excluded"]).sum():
                self._unused(export, "it counts no page yet. Export it again in a few days")
            elif listing and len(listing.urls) == 1:
                self._by_listing[listing] = _longer(self._by_listing.get(listing), export)
            elif listing and not listing.is_root:
                self._unused(export, f"{listing.name} holds several sections")
            elif listing or not (export.sitemap or export.section):
                self.whole_site = export
            elif export.section in self._sizes:
                self._by_name[export.section] = _longer(self._by_name.get(export.section), export)
            elif export.section:
                self._unused(export, f"this tree has no section {export.section!r}")
            else:
                why = f"{export.sitemap} is not in this tree. Import it again with --section"
                self._unused(export, why)
        self._covers = covers(self._by_listing)

    def of(self, section: str) -> list[list[Export]]:
        """Return each set of exports that adds up to the whole section."""
        found = [[self._by_name[section]]] if section in self._by_name else []
        chosen = self._covers[section]
        if chosen and held(chosen) == self._sizes[section]:
            found.append([self._by_listing[each] for each in chosen])
        else:
            for each in chosen:
                why = f"it covers only a part of {section}. Import the section's other sitemaps too"
                self._unused(self._by_listing[each], why)
        return found

    def _unused(self, export: Export, why: str) -> None:
        self.notes[f"{export.name} is not used: {why}."] = None


def _longer(older: Export | None, newer: Export) -> Export:
    """Keep the days that have since dropped off Google's chart."""
    if older is None:
        return newer
    return replace(newer, rows=pl.concat([older.rows, newer.rows]).unique("day", keep="last"))
