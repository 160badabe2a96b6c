"""`sitemapkit note`."""

from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, experiments, indexing, options, show
from sitemapkit.core.fetching import Fetching


@click.command("note")
@click.argument("date")
@click.argument("text")
@click.option("--section", metavar="NAME", help="The section that changed.  [default: all]")
@click.option(
    "--site",
    metavar="PROPERTY",
    help="The site that changed.  [default: that of --tree, else the only one in the store]",
)
@click.option("--tree", type=config.Place(), metavar="TREE", help="The site's sitemaps.")
@click.option("--remove", is_flag=True, help="Remove the note that has this date and text.")
@indexing.store
@options.formats("text", "json")
@options.tree_base_url
@options.fetching
@options.configurable
def command(style: str, **given: Any) -> None:
    """Mark the day of a change that went to every page.

    `coverage` marks its chart there, and gives the shares before and after. They do not show the
    cause: for that, use `experiment`. DATE is such as 2026-03-28, or `today`.
    """
    fetching = Fetching.take(given)
    with show.progress() as progress:
        rules = config.rules("sections")
        note = sitemapkit.note(**given, sections=rules, fetching=fetching, progress=progress)
    if style == "json":
        show.as_json(note)
        return
    done = "Removed" if given["remove"] else "Saved"
    site = experiments.site_name(note.site) or "the first site that this store gets"
    show.data(show.plain(f"{done} the note of {note.date} for {site}: {note.text}"))
