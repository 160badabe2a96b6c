"""Search Console's exported totals: Google's own counts, for that day's list."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import sqrt

import polars as pl

from sitemapkit.core.urltext import identity
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.evidence.base import WHOLE_SITE, Context, Evidence, Source, point_at
from sitemapkit.coverage.evidence.turnover import kept_since
from sitemapkit.coverage.listings import Listing, covers, held, sizes
from sitemapkit.coverage.population import Counts
from sitemapkit.coverage.results import Point, Remark
from sitemapkit.coverage.stats.change import Difference
from sitemapkit.coverage.stats.draws import FRESH_DAYS, SIZE_JUMP
from sitemapkit.coverage.stats.estimator import Estimate
from sitemapkit.coverage.store import Store, StoredExport

Exports = list[StoredExport]  # those with the same filter, the oldest first
# A list's size shows only its net change. Over months, a little of that means much turnover.
_MOST_CHANGED_IF_OLD = 0.02


class Totals(Source):
    """Ties each export to a section, or to the site, by the sitemap that it is filtered to."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        exports = context.store.exports("totals", context.engine)
        self._exports = sorted(exports, key=lambda each: (each.moment, each.at))
        self._sites = context.store.sites()
        self._by_listing: defaultdict[Listing, Exports] = defaultdict(list)
        self._by_name: defaultdict[str, Exports] = defaultdict(list)
        self._of_site: Exports = []

    def evidence(self, counts: Counts) -> Iterator[Evidence]:
        if not self._exports:
            return
        if self.context.survey.by_language:
            self.notes.append("Exported totals are not used: they cannot be split by language.")
            return
        listings = self.context.survey.listings()
        listed = sizes(listings)
        self._sort_exports(listings, listed)
        found: list[Evidence] = []
        for name, exports in self._by_name.items():
            found += self._counted(name, [exports])
        for name, chosen in covers(self._by_listing).items():
            if held(chosen) == listed[name]:
                charts = [self._by_listing[each] for each in chosen]
                found += self._counted(name, charts)
                continue
            why = f"it covers only a part of {name}. Import the section's other sitemaps too"
            for listing in chosen:
                self._unused(self._by_listing[listing][-1], why)
        newest = {each.name: each.date for each in sorted(found, key=lambda each: each.date)}
        kept = kept_since(self.context, newest)
        for each in found:
            yield self._for_today(each, counts.sizes[each.name], kept[each.name])
        if self._of_site:
            last = self._of_site[-1]
            alike = [each for each in self._of_site if each.sitemap == last.sitemap]
            code = "site-sitemap" if last.sitemap else "site-unfiltered"
            remarks = [] if last.site else [Remark("site-unnamed")]
            remarks.append(Remark(code, {"file": last.name, "sitemap": last.sitemap}))
            for each in self._counted(WHOLE_SITE, [alike]):
                yield replace(each, remarks=remarks)

    def _for_today(self, counted: Evidence, size: int, kept: float) -> Evidence:
        """Widen a count for today's list, of whose `size` URLs the part `kept` was there then."""
        then = round(counted.estimate.size)
        if then == size and kept == 1:
            return counted
        remarks = [Remark("totals-size", {"then": then, "now": size})] if then != size else []
        changed = 1 - min(then, size * kept) / max(then, size)
        is_old = (day_of(self.context.now) - counted.date).days > FRESH_DAYS
        if changed > (_MOST_CHANGED_IF_OLD if is_old else SIZE_JUMP):
            remarks.append(Remark("totals-outdated"))
        return replace(
            counted, estimate=counted.estimate.resized(size, size * kept), remarks=remarks
        )

    def _sort_exports(self, listings: Sequence[Listing], listed: dict[str, int]) -> None:
        urls = identity(pl.Series([each.url for each in listings], dtype=pl.String))
        by_url = dict(zip(urls, listings, strict=True))
        by_file = {each.name: each for each in listings if not each.url}
        filters = identity(pl.Series([each.sitemap for each in self._exports], dtype=pl.String))
        for export, sitemap in zip(self._exports, filters, strict=True):
            listing = by_url.get(sitemap) if sitemap else None
            if not listing and not self._is_ours(export.site):
                if not export.site:
                    why = "it names no site, and the store has others. Import it again with --site"
                    self._unused(export, why)
                continue
            listing = listing or by_file.get((sitemap or "").rpartition("/")[2])
            if listing and export.section and set(listing.urls) != {export.section}:
                self.notes.append(
                    f"{export.name} does not count for {export.section!r}, whatever --section "
                    f"said: it is filtered to {listing.name}."
                )
            if listing and len(listing.urls) == 1:
                self._by_listing[listing].append(export)
            elif listing and not listing.is_root:
                what = "holds several sections" if listing.urls else "only repeats other sitemaps"
                self._unused(export, f"{listing.name} {what}")
            elif listing or not (sitemap or export.section):
                self._of_site.append(export)
            elif export.section in listed:
                self._by_name[export.section].append(export)
            elif export.section:
                self._unused(export, f"this tree has no section {export.section!r}")
            else:
                why = f"{sitemap} is not in this tree. Import it again with --section"
                self._unused(export, why)

    def _counted(self, name: str, filters: list[Exports]) -> Iterator[Evidence]:
        """Describe a section by the exports of the sitemaps that make it."""
        trend = trend_of(self.context.store, filters)
        if not trend:
            self._unused(filters[0][-1], "it counts no page yet. Export it again in a few days")
            return
        last = trend[-1]
        found = Estimate.counted(last.urls, last.indexed, last.urls - last.indexed)
        then = point_at(trend, self.context.period_start(last.date))
        reasons = (self.context.store.reasons(exports[-1]) for exports in filters)
        yield Evidence(
            name,
            "totals",
            found,
            last.date,
            last.date,
            counted_urls=last.urls,
            difference=None if then is last else difference(then, last),
            since=then.date,
            trend=trend,
            counts=[row for table in reasons for row in table.iter_rows()],
        )

    def _is_ours(self, site: str | None) -> bool:
        """An export that names no site can be this one's only if the store knows no other."""
        return all(map(self.context.survey.is_in, [site] if site else self._sites))

    def _unused(self, export: StoredExport, why: str) -> None:
        self.notes.append(f"{export.name} is not used: {why}.")


def trend_of(store: Store, filters: list[Exports]) -> list[Point]:
    """Add up the charts of several sitemaps, on the days that all have."""
    charts = pl.concat(_chart(store, each) for each in filters).sort("day")
    days = charts.group_by("day", maintain_order=True).agg(pl.all().sum(), files=pl.len())
    days = days.filter(pl.col("files") == len(filters)).drop("files")
    return [
        Point(day, yes + no, yes / (yes + no), yes / (yes + no), yes / (yes + no), yes)
        for day, yes, no in days.select("day", "indexed", "excluded").iter_rows()
        if yes + no
    ]


def _chart(store: Store, exports: Exports) -> pl.DataFrame:
    """Join charts, to keep the days that have dropped off Google's. Skip the ones between."""
    chart = store.rows(exports[-1])
    for place in reversed(range(len(exports) - 1)):
        older = exports[place - 1].day if place else None
        if older is None or older < chart["day"][0]:
            rows = store.rows(exports[place])
            chart = pl.concat([rows.filter(pl.col("day") < chart["day"][0]), chart])
    return chart


def difference(then: Point, now: Point) -> Difference:
    """Counts have no sampling error, but pages come and go by chance, at least the net number."""
    moved = min(abs(now.indexed - then.indexed), abs(now.share - then.share) * now.urls)
    spread = then.share * (1 - then.share) / then.urls + now.share * (1 - now.share) / now.urls
    error = max(sqrt(spread), sqrt(moved + 1) / now.urls)
    return Difference(then.share, now.share, error, then.urls, now.urls)
