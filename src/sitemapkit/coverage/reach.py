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
from sitemapkit.coverage.spilled import Span, SpilledRows
from sitemapkit.coverage.survey import Survey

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
    """Adds up how often each section's URLs were fetched. Those on other hosts are left out."""

    def __init__(self, survey: Survey, hosts: set[str]) -> None:
        self._kept, self._elsewhere = survey.kept, survey.keys_elsewhere(hosts)
        self._sums: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        self._missed: defaultdict[str | None, list[int]] = defaultdict(list)  # the first places

    def count(self, span: Span, listed: pl.DataFrame, fetched: pl.DataFrame) -> pl.DataFrame:
        """Count a span for `add`, given the `key` and the `times` of its fetched URLs."""
        if self._elsewhere.height:
            listed = listed.join(self._elsewhere.get(span), "key", how="anti")
        times = pl.col("times")
        rows = listed.join(fetched, "key", how="left").with_columns(
            times.cast(pl.Int64).fill_null(0)
        )
        sums = rows.group_by("group").agg(reached=(times > 0).sum(), urls=pl.len(), sum=times.sum())
        missed = rows.filter(times == 0).group_by("group").agg(pl.col("place").bottom_k(EXAMPLES))
        return sums.join(missed, "group", how="left")

    def add(self, counts: pl.DataFrame) -> None:
        for section, reached, urls, visits, places in counts.iter_rows():
            for name in (section, TOTAL):
                self._sums[name].update(reached=reached, urls=urls, visits=visits)
                self._missed[name] = sorted([*self._missed[name], *(places or ())])[:EXAMPLES]

    def by_section(self, with_visits: bool) -> dict[str | None, Reach]:
        urls = self._kept.urls_at(place for some in self._missed.values() for place in some)
        readable = dict(zip(urls, _readable(list(urls.values())), strict=True))
        return {
            name: Reach(
                sums["reached"],
                sums["urls"] - sums["reached"],
                sums["reached"] / sums["urls"],
                tuple(readable[place] for place in self._missed[name]),
                sums["visits"] if with_visits else None,
            )
            for name, sums in self._sums.items()
        }


def site_reach(context: Context, crawls: Crawls, visits: Visits) -> SiteReach:
    """Go through a tree whose pages were all kept."""
    if not crawls.crawls and not visits:
        return SiteReach()
    survey = context.survey
    in_crawl = _Counts(survey, crawls.crawled_hosts) if crawls.crawls else None
    in_logs = _Counts(survey, visits.logged_hosts) if visits else None

    def count(span: Span, listed: pl.DataFrame) -> dict[_Counts, tuple[pl.DataFrame, pl.DataFrame]]:
        found = {}
        if in_crawl:
            rows = crawls.reach(span)
            counts = in_crawl.count(span, listed, rows.select("key", times="reached"))
            found[in_crawl] = counts, crawls.unlisted(span, listed, rows)
        if in_logs:
            rows = visits.by_url(span)
            counts = in_logs.count(span, listed, rows.select("key", times="visits"))
            found[in_logs] = counts, visits.outside(span, listed, rows)
        return found

    unlisted, outside = SpilledRows(survey.spill), SpilledRows(survey.spill)
    table_bytes = visits.bytes + (crawls.reach_table.bytes if in_crawl else 0)
    for found in survey.population.map(count, table_bytes):
        for counter, (counts, others) in found.items():
            counter.add(counts)
            (unlisted if counter is in_crawl else outside).add(others)
    crawled = in_crawl.by_section(False) if in_crawl else {}
    visited = in_logs.by_section(True) if in_logs else {}
    return SiteReach(
        crawled,
        visited,
        _crawl_facts(crawls, crawled[TOTAL], unlisted) if crawled else None,
        _log_facts(context.engine, visits, visited[TOTAL], outside) if visited else None,
    )


def _crawl_facts(crawls: Crawls, total: Reach, rows: SpilledRows) -> CrawlFacts:
    unlisted, examples = 0, list[str]()
    for urls in crawls.urls(rows):
        unlisted += len(urls)
        examples += urls.head(EXAMPLES - len(examples)).to_list()
        if len(examples) == EXAMPLES and not crawls.has_other_sites:  # no need to read the rest
            unlisted = rows.height
            break
    return CrawlFacts(
        ", ".join(each.name for each in crawls.crawls),
        day_of(crawls.crawls[0].moment),
        sum(each.facts["urls"] for each in crawls.crawls),
        total.missed,
        unlisted,
        _readable(examples),
    )


def _log_facts(crawler: str, visits: Visits, total: Reach, outside: SpilledRows) -> LogFacts:
    def most_visited(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.top_k(EXAMPLES, by=["visits", "key"])

    outside_visits = sum(int(rows["visits"].cast(pl.Int64).sum()) for rows in outside)
    all_visits = (total.visits or 0) + outside_visits
    most = most_visited(pl.concat(map(most_visited, outside)))
    by_key = dict(most.select("key", "visits").rows())
    counts = {url: by_key[key] for rows in visits.urls([most]) for key, url in rows.rows()}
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
