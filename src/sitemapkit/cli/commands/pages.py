"""`sitemapkit pages`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, indexing, letterhead, show
from sitemapkit.coverage.pages import FORMATS, LISTS, STATUSES


@click.command("pages")
@click.option(
    "--section", multiple=True, metavar="NAME", help="List only this section; repeat it for more."
)
@click.option(
    "--status",
    multiple=True,
    type=click.Choice(STATUSES, case_sensitive=False),
    help="List only the URLs with this status.",
)
@click.option(
    "--only",
    type=click.Choice(LISTS, case_sensitive=False),
    help="List the URLs that the crawl never reached, or the crawler never visited; or those in "
    "no sitemap: the crawl's indexable pages (unlisted), or the crawler's visits (outside).",
)
@click.option(
    "--format",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="Form of the output.  [default: by the output's suffix, else csv]",
)
@click.option("--output", "-o", type=config.Place(), help="Write here, not to standard output.")
@letterhead.lang
@indexing.engine
@indexing.sections_from
@indexing.store
@indexing.reading
def command(output: str | None, **given: Any) -> None:
    """List every URL with its status, its reason, its crawl and the crawler's visits.

    TREE is the site's URL, a sitemap's URL, or a folder or file of sitemaps. It uses what
    `inspect` and `import` have stored, and calls no search engine. A URL that nothing was stored
    about is unknown.
    """
    to_file = output not in (None, "-")
    to_screen = not to_file and sys.stdout.isatty()
    if to_screen and given["format"] in ("parquet", "xlsx"):
        raise click.UsageError(f"{given['format']} is not for a terminal. Add --output FILE.")
    with show.progress(wanted=not to_screen) as progress:
        result = sitemapkit.pages(
            **indexing.tree_options(given),
            exclude=config.rules("exclude"),
            output=output if to_file else sys.stdout.buffer,
            progress=progress,
        )
    show.findings(result.findings)
    notes = list(result.notes)
    if to_file:
        counts = ", ".join(f"{n:,} {name.replace('-', ' ')}" for name, n in result.statuses.items())
        notes.append(f"{show.count(result.count, 'URL')} written to {output}: {counts}.")
    elif not result.count:
        notes.append("No URL fits the filters.")
    if not result.count and "not-indexed" in given["status"]:
        notes.append(
            "Only URLs with a status of their own are listed, and exported totals name none. "
            "--status unknown lists those that have no status."
        )
    indexing.remarks(notes, result.complete)
    if not result.complete:
        sys.exit(1)
