"""`sitemapkit status`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import indexing, options, show


@click.command("status")
@indexing.account
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Show what Google made of each section's sitemaps.

    Google's count is of the URLs it found in them; `coverage` says how many are indexed. The
    exit code is 1 if Google reports an error.
    """
    with show.progress() as progress:
        result = sitemapkit.status(**indexing.tree_options(given), progress=progress)
    rows = (*result.sections, result.top)
    if style == "json":
        show.as_json(result)
    else:
        indexing.status(result)
        if links := [(each.name, link) for each in rows for link in each.links]:
            show.data()
            show.table(("Section", "Page indexing report"), links, left=(0, 1))
    show.findings(result.findings)
    unsent = any(each.state == "not submitted" for each in rows)
    indexing.remarks(["`sitemapkit submit` sends the rest."] if unsent else [], result.complete)
    if not result.complete or any(each.errors for each in rows):
        sys.exit(1)
