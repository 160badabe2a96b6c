"""`sitemapkit inspect`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, indexing, options, show


@click.command("inspect")
@indexing.engine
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
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Ask Google about a random sample of each section's URLs.

    Each answer is saved as it arrives. Run it daily: the intervals tighten for a week, and from
    then on each day is compared with the same day a week before.
    """
    with show.progress() as progress:
        chosen = indexing.tree_options(given)
        result = sitemapkit.inspect(**chosen, exclude=config.rules("exclude"), progress=progress)
    if style == "json":
        show.as_json(result)
    else:
        indexing.shares(result.sections)
    show.findings(result.findings)
    notes = [
        *result.notes,
        f"{show.count(result.answered, 'URL')} inspected in {show.count(result.calls, 'call')}; "
        f"{result.calls_left:,} are left of the day's quota for {result.site}.",
    ]
    if result.failed:
        notes.append(f"{result.failed:,} got no answer and count as unknown. {result.error}")
    if result.outside:
        notes.append(
            "Some URLs are in no property that was used, and count as unknown. Give the "
            "account their property, and leave --site out."
        )
    if result.come_back:
        notes.append(f"The quota is spent. Come back after {result.come_back:%Y-%m-%d %H:%M} UTC.")
    elif given["budget"] and not result.calls:
        notes.append("Every answer is recent. --refresh-after 0 asks again now.")
    indexing.remarks(notes, result.complete)
    if result.failed or result.outside or not result.complete:
        sys.exit(1)
