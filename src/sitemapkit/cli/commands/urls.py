"""`sitemapkit urls`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, options, show
from sitemapkit.core.fetching import Fetching


@click.command("urls")
@options.tree
@click.option(
    "--format",
    type=click.Choice(["text", "csv", "jsonl", "parquet"], case_sensitive=False),
    help="Form of the output.  [default: by the output's suffix, else text]",
)
@click.option("--output", "-o", type=config.Place(), help="Write here, not to standard output.")
@click.option(
    "--child",
    multiple=True,
    metavar="PATTERN",
    help="Read only the files whose names hold this text or fit this glob.",
)
@click.option("--section", multiple=True, metavar="NAME", help="Read only this section.")
@click.option("--index", is_flag=True, help="List the files that the index names, unread.")
@options.tree_base_url
@options.fetching
@options.configurable
def command(output: str | None, **given: Any) -> None:
    """List the URLs in a tree of sitemaps.

    TREE is a sitemap or index file, a folder that holds sitemap.xml, a sitemap's URL, or a
    site's URL. From a broken file every whole entry is recovered, and the exit code is 1.
    """
    to_screen = output in (None, "-") and sys.stdout.isatty()
    if to_screen and given["format"] == "parquet":
        raise click.UsageError("Parquet is not for a terminal. Add --output FILE.")
    with show.progress(wanted=not to_screen) as progress:
        result = sitemapkit.urls(
            output=sys.stdout.buffer if output in (None, "-") else output,
            sections=config.rules("sections"),
            fetching=Fetching.take(given),
            progress=progress,
            **given,
        )
    show.findings(result.findings)
    if not result.complete:
        show.message(
            f"Incomplete: read {show.count(result.count, 'URL')}, and some may be missing."
        )
        sys.exit(1)
    if output not in (None, "-"):
        show.message(f"{show.count(result.count, 'URL')} written to {output}.")
    if not result.count and given["index"]:
        show.message("There is no index here. Leave --index out to list the pages.")
    elif not result.count and (given["child"] or given["section"]):
        show.message("Nothing fits the filter. --index lists the tree's files.")
