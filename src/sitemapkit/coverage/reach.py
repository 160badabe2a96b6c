"""How far a crawl and a search engine's crawler get into each section, and what else they find."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.crawls.stored import Crawls
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.logs.stored import Visits
from sitemapkit.coverage.results import CrawlFacts, LogFacts, Reach

EXAMPLES = 10
TOTAL = None  # the total's name among the sections


@dataclass(frozen=True)
class SiteReach:
    """The figures by section, and those of the site. A section on other hosts has none."""

    crawled: Mapping[str | None, Reach] = field(default_factory=dict)
    visited: Mapping[str | None, Reach] = field(default_factory=dict)
    crawl: CrawlFacts | None = None
    logs: LogFacts | None = None


class _Counts:
    """Adds up how often each section's URLs were fetched."""

    def __init__(self) -> None:
        self._sums: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._examples: defaultdict[str | None, list[str]] = defaultdict(list)

    @staticmethod
    def count(pages: pl.DataFrame, fetches: pl.Series) -> pl.DataFrame:
        """Count a batch for `add`. A null says nothing of its URL."""
        times = pl.col("times")
        rows = pages.select("section", "loc", times=fetches.cast(pl.Int64)).drop_nulls("times")
        return rows.group_by("section", maintain_order=True).agg(
            pl.col("loc").filter(times == 0).head(EXAMPLES),
            reached=(times > 0).sum(),
            urls=pl.len(),
            visits=times.sum(),
        )

    def add(self, counts: pl.DataFrame) -> None:
        for section, examples, reached, urls, visits in counts.iter_rows():
            for name in (section, TOTAL):
                self._sums[name].update(reached=reached, urls=urls, visits=visits)
                self._examples[name] += examples[: EXAMPLES - len(self._examples[name])]

    def by_section(self, with_visits: bool) -> dict[str | None, Reach]:
        return {
            name: Reach(
                sums["reached"],
                sums["urls"] - sums["reached"],
                sums["reached"] / sums["urls"],
                _readable(self._examples[name]),
                sums["visits"] if with_visits else None,
            )
            for name, sums in self._sums.items()
        }


def site_reach(context: Context, crawls: Crawls, visits: Visits) -> SiteReach:
    """Go through a tree whose pages were all kept."""
    if not crawls.crawls and not visits:
        return SiteReach()
    if crawls.crawls:
        crawls.prepare()

    def count(pages: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        return (
            _Counts.count(pages, crawls.reached(pages)) if crawls.crawls else pl.DataFrame(),
            _Counts.count(pages, visits.of(pages)["visits"]) if visits else pl.DataFrame(),
        )

    in_crawl, in_logs = _Counts(), _Counts()
    for reached, fetched in context.survey.map_pages(count):
        in_crawl.add(reached)
        in_logs.add(fetched)
    crawled, visited = in_crawl.by_section(False), in_logs.by_section(True)
    return SiteReach(
        crawled,
        visited,
        _crawl_facts(crawls, crawled[TOTAL]) if crawled else None,
        _log_facts(context.engine, visits, visited[TOTAL]) if visited else None,
    )


def _crawl_facts(crawls: Crawls, total: Reach) -> CrawlFacts:
    unlisted, examples = 0, list[str]()
    for urls in crawls.unlisted():
        unlisted += len(urls)
        examples += urls.head(EXAMPLES - len(examples)).to_list()
    return CrawlFacts(
        ", ".join(each.name for each in crawls.crawls),
        day_of(crawls.crawls[0].moment),
        sum(each.facts["urls"] for each in crawls.crawls),
        total.missed,
        unlisted,
        _readable(examples),
    )


def _log_facts(crawler: str, visits: Visits, total: Reach) -> LogFacts:
    outside = visits.outside()
    outside_visits = int(outside["visits"].cast(pl.Int64).sum())
    all_visits = (total.visits or 0) + outside_visits
    most = visits.with_urls(outside.top_k(EXAMPLES, by=["visits", "key"]))
    counts = {url: count for rows in most for url, count in rows.select("url", "visits").rows()}
    urls = sorted(counts, key=lambda url: (-counts[url], url))
    return LogFacts(
        crawler,
        visits.days[0],
        visits.days[-1],
        len(visits.days),
        visits=all_visits,
        never_visited=total.missed,
        outside=outside_visits,
        outside_share=outside_visits / all_visits if all_visits else 0,
        outside_urls=outside.height,
        outside_examples=tuple(zip(_readable(urls), map(counts.__getitem__, urls), strict=True)),
        is_verified=all_visits > 0 and not visits.unverified,
        impostors=visits.impostors,
    )


def _readable(urls: list[str]) -> tuple[str, ...]:
    return tuple(urltext.for_people(pl.Series(urls, dtype=pl.String))) if urls else ()
