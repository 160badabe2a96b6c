"""What a crawl and the access logs show, in words for the terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from sitemapkit.cli import show
from sitemapkit.coverage.engines import ENGINES

if TYPE_CHECKING:
    from sitemapkit.coverage.results import CoverageResult, CrawlFacts, LogFacts

EXAMPLES_SHOWN = 3


def show_reach(result: "CoverageResult") -> None:
    """Print a row for each section, and then the site's figures."""
    from sitemapkit.coverage.report.wording import percent

    header = [result.by.title()]
    header += ["Reached by crawl", "Never reached"] if result.crawl else []
    header += ["Visited", "Never visited", "Visits"] if result.logs else []
    rows = []
    for section in (*result.sections, result.total):
        row: list[object] = [section.name]
        crawl, visits = section.crawl, section.visits
        if result.crawl:
            row += [percent(crawl.share), crawl.missed] if crawl else ["–"] * 2
        if result.logs:
            row += [percent(visits.share), visits.missed, visits.visits] if visits else ["–"] * 3
        rows.append(row)
    show.data()
    show.table(header, rows)
    if result.crawl and result.total.crawl:
        _crawl(result.crawl, result.total.crawl.examples)
    if result.logs and result.total.visits:
        _logs(result.logs, result.total.visits.examples, percent(result.logs.outside_share))
    show.data("\n`sitemapkit pages` gives each list in full, with the option in brackets.")


def _crawl(crawl: "CrawlFacts", unreached: Sequence[str]) -> None:
    show.data("\n" + show.plain(f"Crawl of {crawl.urls:,} URLs ({crawl.file}, {crawl.date})"))
    _list(f"Sitemap URLs that it never reached: {crawl.unreached:,}", "unreached", unreached)
    title = f"Indexable pages that the sitemaps lack: {crawl.unlisted:,}"
    _list(title, "unlisted", crawl.unlisted_examples)


def _logs(logs: "LogFacts", unvisited: Sequence[str], outside_share: str) -> None:
    days = f"{show.count(logs.days, 'day')}, {logs.first_date} to {logs.date}"
    visits = f"{show.count(logs.visits, 'visit')} by {ENGINES[logs.crawler].title}"
    show.data(f"\nAccess logs ({days}): {visits}")
    if logs.is_verified:
        show.data(
            f"  Verified by address. Requests from other addresses, left out: {logs.impostors:,}"
        )
    else:
        show.data(
            "  Crawlers are recognised by user agent, which anyone can fake. To verify them, import"
        )
        show.data("  the logs with --bot-ranges.")
    _list(
        f"Sitemap URLs never visited on those days: {logs.never_visited:,}", "unvisited", unvisited
    )
    title = (
        f"Visits outside the sitemaps: {logs.outside:,} ({outside_share}), to "
        f"{show.count(logs.outside_urls, 'URL')}"
    )
    _list(title, "outside", [f"{url} ({visits:,})" for url, visits in logs.outside_examples])


def _list(title: str, name: str, examples: Sequence[str]) -> None:
    show.data(f"  {title}" + (f" [--only {name}]" if examples else ""))
    for example in examples[:EXAMPLES_SHOWN]:
        show.data(show.plain(f"    {example}"))
