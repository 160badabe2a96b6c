"""What a site's imports say without its tree."""

import datetime
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.core.protocol import MAX_INDEXES
from sitemapkit.coverage.assessment import change_of
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.evidence.base import point_at
from sitemapkit.coverage.evidence.totals import difference, trend_of
from sitemapkit.coverage.keys import hosts
from sitemapkit.coverage.overview.results import EngineSummary, PartSummary
from sitemapkit.coverage.results import Method, Point
from sitemapkit.coverage.stats.change import PERIOD_DAYS
from sitemapkit.coverage.store import Store, StoredExport

_METHODS: dict[str, Method] = {
    "totals": "not measured",
    "statuses": "bounds",
    "impressions": "impressions",
}
KINDS = tuple(_METHODS)
Imports = Sequence[tuple[str, StoredExport]]  # each with its kind, the oldest first
_TOP_FILES = ("sitemap.xml", "sitemap_index.xml", "sitemap-index.xml", "wp-sitemap.xml")


def summary_of_imports(
    store: Store, imports: Imports, is_ours: Callable[[str], bool]
) -> EngineSummary:
    """Give a total only from an export of the whole site. Other files may overlap or leave gaps."""
    by_filter = defaultdict(list)
    for kind, export in imports:
        if kind == "totals":
            by_filter[export.sitemap or export.section or ""].append(export)

    wholes, parts, dropped = [], [], []
    for name, exports in by_filter.items():
        if not (trend := trend_of(store, [exports])):
            continue
        found, last = _counted(trend), trend[-1]
        is_whole = not name or name.split("/", 3)[3:] in ([file] for file in _TOP_FILES)
        label = "total" if is_whole else exports[-1].section or name.split("/", 3)[-1]
        if is_whole:
            wholes.append(replace(found, scope="sitemaps" if name else "site"))
        else:
            parts.append(PartSummary(label, last.urls, last.share, last.date))
            dropped += [label] * _fell(found)
    parts.sort(key=lambda part: (-part.urls, part.name))

    tables = [each for kind, each in imports if kind == "statuses" and not each.by_outcome]
    listed = _table_part(store, tables[-1], is_ours) if tables else []
    newest = max((part.date for part in (*parts, *listed)), default=None)
    whole = max(wholes, key=lambda each: (each.date, each.scope == "sitemaps"), default=None)
    if whole and whole.date:
        return replace(
            whole,
            dropped=(*dropped, *["total"] * _fell(whole)),
            outdated=bool(newest and newest > whole.date),
        )
    if parts:
        return EngineSummary("parts", "totals", newest, dropped=tuple(dropped), parts=tuple(parts))
    kind, last_import = imports[-1]
    return EngineSummary("urls", _METHODS[kind], day_of(last_import.moment), parts=tuple(listed))


def _counted(trend: Sequence[Point]) -> EngineSummary:
    last = trend[-1]
    then = point_at(trend, last.date - datetime.timedelta(PERIOD_DAYS))
    # The number of sections is not known, so a change must be real among as many as there can be.
    change = None if then is last else change_of(difference(then, last), then.date, MAX_INDEXES)
    share = last.share
    return EngineSummary(
        "parts",
        "totals",
        last.date,
        urls=last.urls,
        indexed=last.indexed,
        share=share,
        low=share,
        high=share,
        change=change,
    )


def _fell(summary: EngineSummary) -> bool:
    return summary.change is not None and summary.change.verdict == "fall"


def _table_part(
    store: Store, table: StoredExport, is_ours: Callable[[str], bool]
) -> list[PartSummary]:
    """Return the share among a table's rows on our hosts, which need not be the whole site."""
    named = table.facts.get("hosts", [])
    if len(named) > 1:
        ours = list(filter(is_ours, named))
        parts = store.parts(table, ["url", "indexed"])
        parts = (rows.filter(hosts(rows["url"]).is_in(ours)) for rows in parts)
    else:
        parts = store.parts(table, ["indexed"])
    counts = (rows.select(known=pl.count("indexed"), yes=pl.sum("indexed")) for rows in parts)
    known, yes = pl.concat(counts).sum().row(0)
    return [PartSummary(table.name, known, yes / known, day_of(table.moment))] if known else []
