"""`sitemapkit diff`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, options, show, writing
from sitemapkit.core.fetching import Fetching


@click.command("diff")
@click.argument("old", type=config.Place(), metavar="OLD_TREE")
@click.argument("new", type=config.Place(), metavar="NEW_TREE")
@options.formats("text", "json", "csv", "jsonl", "parquet")
@click.option(
    "--output",
    "-o",
    type=config.Place(),
    metavar="FILE",
    help="Write the full table here, and print the summary.",
)
@options.fetching
@options.configurable
def command(style: str, output: str | None, **given: Any) -> None:
    """Show the URLs added, removed, changed and moved between two trees.

    text and json give a summary by section; csv, jsonl and parquet give a row for each change.
    Differences are not faults: the exit code is 1 only if a tree could not be read whole.
    """
    is_table = style not in ("text", "json")
    to_stdout = output == "-" or (is_table and output is None)
    with show.progress() as progress:
        result = sitemapkit.diff(
            output=sys.stdout.buffer if to_stdout else output,
            format=style if is_table else None,
            rows=False,
            sections=config.rules("sections"),
            fetching=Fetching.take(given),
            progress=progress,
            **given,
        )
    if style == "json":
        show.as_json(result)
    elif not to_stdout:
        writing.changes_table(result.sections)
    show.findings(result.findings)
    if not result.complete:
        show.message("Incomplete: a URL that seems added or removed may only be unread.")
        sys.exit(1)
