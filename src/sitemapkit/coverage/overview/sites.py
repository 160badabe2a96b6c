"""The work of `overview`: sort the store's evidence by site, and summarise each."""

import datetime
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import ada_url
import polars as pl

from sitemapkit.coverage.assessment import TOTAL
from sitemapkit.coverage.clock import day_of, start_of
from sitemapkit.coverage.crawls.stored import ANY_ENGINE, CRAWL
from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.engines.snapshots import SNAPSHOT_OF
from sitemapkit.coverage.keys import hosts as host_names
from sitemapkit.coverage.logs.stored import LOG
from sitemapkit.coverage.overview.imported import KINDS, Imports, summary_of_imports
from sitemapkit.coverage.overview.results import (
    EngineSummary,
    OverviewResult,
    PartSummary,
    SiteSummary,
)
from sitemapkit.coverage.overview.saved import Saved, saved_summaries
from sitemapkit.coverage.site_names import readable_name
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.store import Store, StoredExport

# One sheet may hold several clients. With more hosts than this, it is one site of many hosts.
SITES_A_TABLE = 200


@dataclass(eq=False)
class _Site:
    """One row. `saved` and `imports` are by engine."""

    address: str
    hosts: set[str] = field(default_factory=set)
    saved: dict[str, Saved] = field(default_factory=dict)
    imports: dict[str, list[tuple[str, StoredExport]]] = field(default_factory=dict)

    def has(self, host: str) -> bool:
        """Tell whether a host is the site's own, or a subdomain of it."""
        domain = (
            readable_name(self.address).partition("/")[0].partition(":")[0].removeprefix("www.")
        )
        return host in self.hosts or f".{ada_url.idna.decode(host)}".endswith(f".{domain}")


def summarise(path: Path, now: float) -> OverviewResult:
    """Return a row for each site in the store at `path`."""
    today, rows = day_of(now), []
    with Store(path, create=False) as store:
        for name, site in _sites(store).items():
            engines = {
                engine: _summary(store, site, engine, today)
                for engine in ENGINES
                if engine in site.saved or engine in site.imports
            }
            rows.append(SiteSummary(name, any(each.dropped for each in engines.values()), engines))
        is_sample = store.is_sample()
    rows.sort(key=lambda row: (not row.fell, _worst_fall(row), row.site))
    used = tuple(name for name in ENGINES if any(name in row.engines for row in rows))
    return OverviewResult(today, used, tuple(rows), is_sample)


def _sites(store: Store) -> dict[str, _Site]:
    sites: dict[str, _Site] = {}

    def add(address: str) -> _Site:
        return sites.setdefault(readable_name(address), _Site(address))

    def owners(address: str | None, hosts: list[str]) -> list[_Site]:
        if not address:
            return list(sites.values()) if len(sites) == 1 else [add("")]
        by_host = [site for site in sites.values() if site.hosts.intersection(hosts)]
        covered = (site for site in sites.values() if properties.covers(address, site.address))
        return by_host or list(covered) or [add(address)]

    def owners_of_host(host: str) -> list[_Site]:
        found = [site for site in sites.values() if site.has(host)]
        return found or [add(f"https://{host}/")]

    for saved in (*_from_figures(store), *saved_summaries(store)):  # the last one stands
        add(saved.site).saved[saved.engine] = saved
        add(saved.site).hosts.update(saved.hosts)
    imports = [
        (engine, kind, export)
        for engine in ENGINES
        for kind in KINDS
        for export in store.exports(kind, engine)
    ]
    # A domain property may hold several sites, and a nameless export any, so these come last.
    for engine, kind, export in sorted(imports, key=lambda each: _vagueness(each[2].site)):
        hosts = export.facts.get("hosts") or (_hosts(export.sitemap) if export.sitemap else [])
        found = owners(export.site, hosts)
        if kind == "statuses" and 1 < len(hosts) <= SITES_A_TABLE:
            others = (site for host in sorted(hosts, key=len) for site in owners_of_host(host))
            found = list(dict.fromkeys((*found, *others)))
        for site in found:
            if SNAPSHOT_OF not in export.facts or engine not in site.saved:
                site.imports.setdefault(engine, []).append((kind, export))
    for address in sorted(store.sites(), key=_vagueness):
        owners(address, _hosts(address))
    for kind in (CRAWL, LOG):  # they give no share, but their site gets its row
        for export in store.exports(kind, ANY_ENGINE):
            for host in export.facts["hosts"][:1]:
                owners_of_host(host)
    return sites


def _hosts(url: str) -> list[str]:
    return host_names(pl.Series([url])).drop_nulls().to_list()


def _vagueness(address: str | None) -> int:
    return 2 if not address else address.startswith(properties.DOMAIN)


def _from_figures(store: Store) -> Iterator[Saved]:
    """A store of format 1 has no summaries, only the figures of the sections that were measured."""
    found = defaultdict(list)
    for engine, site, figure in store.latest_figures():
        if figure.section != TOTAL:
            found[engine, site].append(figure)
    for (engine, site), figures in found.items():
        day = datetime.date.fromisoformat(figures[0].day)
        parts = (PartSummary(each.section, each.urls, each.share, day) for each in figures)
        summary = EngineSummary("parts", "sample", day, parts=tuple(parts))
        yield Saved(site, engine, start_of(day), _hosts(site), day, summary)


def _summary(store: Store, site: _Site, engine: str, today: datetime.date) -> EngineSummary:
    imports = sorted(site.imports.get(engine, []), key=lambda each: (each[1].moment, each[1].at))
    if (saved := site.saved.get(engine)) is None:
        found = summary_of_imports(store, imports, site.has)
    else:
        found = _with_imports(store, saved.at, _unless_expired(saved, today), imports, site)
    return replace(found, age_days=max((today - found.date).days, 0) if found.date else None)


def _unless_expired(saved: Saved, today: datetime.date) -> EngineSummary:
    """`coverage` gives no share from inspections that are too old."""
    last = saved.summary
    if saved.sampled and (today - saved.sampled).days >= FRESH_DAYS:
        return EngineSummary(last.scope, "not measured", last.date, urls=last.urls, expired=True)
    return last


def _with_imports(
    store: Store, at: float, last: EngineSummary, imports: Imports, site: _Site
) -> EngineSummary:
    """Weigh a tree's summary, which was made `at` a time, against the site's imports."""
    later = [each for kind, each in imports if kind != "impressions" and each.at > at]
    day = last.date or datetime.date.min
    if any(day_of(each.moment) >= day and not each.by_outcome for each in later):
        # `coverage` would now prefer them, so the summary no longer holds.
        newer = [(kind, each) for kind, each in imports if day_of(each.moment) >= day]
        filters = {(each.sitemap, each.section) for kind, each in newer if kind == "totals"}
        kept = [
            (kind, each)
            for kind, each in imports
            if day_of(each.moment) >= day
            or (kind == "totals" and (each.sitemap, each.section) in filters)
        ]
        imported = summary_of_imports(store, kept, site.has)
        return replace(imported, outdated=imported.outdated or imported.share is None)
    if last.share is None and imports:
        imported = summary_of_imports(store, imports, site.has)
        if imported.share is not None:  # `coverage` shows it as the whole site's
            return replace(imported, dropped=(*last.dropped, *imported.dropped), outdated=False)
    return replace(last, outdated=bool(later))


def _worst_fall(row: SiteSummary) -> float:
    shifts = (each.change.shift for each in row.engines.values() if each.dropped and each.change)
    return min(shifts, default=0)
