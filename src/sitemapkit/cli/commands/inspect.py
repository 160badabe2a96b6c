"""`sitemapkit inspect`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

import sitemapkit
from sitemapkit.cli import config, indexing, options, show

if TYPE_CHECKING:
    from sitemapkit.coverage.results import InspectResult, UrlAnswer


@click.command("inspect")
@indexing.engine
@click.option(
    "--urls",
    type=config.Place(),
    metavar="FILE",
    help="Ask about the URLs in this table instead. Those answers enter no estimate.",
)
@indexing.account
@click.option(
    "--budget",
    type=click.IntRange(min=0),
    default=2000,
    show_default=True,
    metavar="N",
    help="Make at most this many calls. Google allows 2,000 a day.",
)
@click.option(
    "--refresh-after",
    type=click.FloatRange(0, 30),
    metavar="DAYS",
    help="Ask again only about URLs whose answers are this old.  [default: 7, or 1 where calls "
    "would be left over]",
)
@click.option(
    "--workers",
    type=click.IntRange(1, 100),
    default=60,
    show_default=True,
    metavar="N",
    help="Inspections under way at once.",
)
@indexing.store
@indexing.sections_from
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Ask Google about a random sample of each section's URLs.

    TREE is the site's URL, a sitemap's URL, or a folder or file of sitemaps. Each answer is saved
    as it arrives, for `coverage` to report on.

    Run it daily: the intervals tighten for a week, and from then on each day is compared with the
    same day a week before. A running experiment gets a part of the calls. With --engine yandex it
    fetches the status of every page, and samples nothing.
    """
    with show.progress() as progress:
        chosen = indexing.tree_options(given)
        result = sitemapkit.inspect(**chosen, exclude=config.rules("exclude"), progress=progress)
    if style == "json":
        show.as_json(result)
    elif result.urls:
        _show_answers(result.urls)
    else:
        indexing.shares(result.sections)
    show.findings(result.findings)
    has_quota = result.calls_left is not None  # other engines say all in their notes
    about_calls = _about_calls(result, given["budget"]) if has_quota else []
    indexing.remarks([*result.notes, *about_calls], result.complete)
    has_failed = result.failed or result.outside or result.error or not result.complete
    has_bad_rows = result.urls and any(each.severity == "error" for each in result.findings)
    if has_failed or has_bad_rows:
        sys.exit(1)


def _about_calls(result: "InspectResult", budget: int) -> list[str]:
    notes = [
        f"{show.count(result.answered, 'URL')} inspected in {show.count(result.calls, 'call')}; "
        f"{result.calls_left:,} are left of the day's quota for {result.site}.",
    ]
    for name, answers in result.experiments.items():
        notes.append(f"{answers:,} of them were for the experiment {name}.")
    if waiting := sum(not answer.checked for answer in result.urls) - result.outside:
        notes.append(f"{waiting:,} of the list were not asked about yet. Run it again to go on.")
    if result.failed:
        notes.append(f"{result.failed:,} got no answer and count as unknown. {result.error}")
    if result.outside:
        notes.append(
            "Some URLs are in no property that was used, and count as unknown. Give the "
            "account their property, and leave --site out."
        )
    if result.come_back:
        notes.append(f"The quota is spent. Come back after {result.come_back:%Y-%m-%d %H:%M} UTC.")
    elif budget and not result.calls and not result.outside:
        notes.append("Every answer is recent. --refresh-after 0 asks again now.")
    return notes


def _show_answers(answers: Sequence["UrlAnswer"]) -> None:
    import polars as pl

    from sitemapkit.core.urltext import for_people

    urls = for_people(pl.Series([each.loc for each in answers]))
    rows = [
        (each.status, each.checked, each.last_crawl and each.last_crawl[:10], each.reason, url)
        for each, url in zip(answers, urls, strict=True)
    ]
    header = ("Status", "Checked", "Last crawl", "Reason", "URL")
    show.table(header, ([cell or "–" for cell in row] for row in rows), left=range(len(header)))
