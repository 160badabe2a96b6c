"""`sitemapkit build`."""

from typing import Any

import click
from click.core import ParameterSource

import sitemapkit
from sitemapkit.cli import config, options, show, writing
from sitemapkit.cli.config import Place
from sitemapkit.core.fetching import Fetching


@click.command("build")
@click.argument("sources", nargs=-1, type=Place(), metavar="SOURCE...")
@writing.where
@options.together(
    click.option(
        "--update",
        multiple=True,
        type=Place(),
        metavar="FILE",
        help="Add or replace these rows in the published tree, in place of a SOURCE.",
    ),
    click.option(
        "--remove", multiple=True, type=Place(), metavar="FILE", help="Take these URLs out."
    ),
    click.option(
        "--timezone",
        metavar="ZONE",
        help="Zone of times that have none, such as Europe/Moscow. Without it they become dates.",
    ),
    click.option(
        "--rejects", type=Place(), metavar="FILE", help="List every faulty row in this CSV file."
    ),
    click.option("--strict", is_flag=True, help="Publish nothing if any row is faulty."),
)
@writing.how
@click.pass_context
def command(
    ctx: click.Context,
    /,
    sources: tuple[str, ...],
    update: tuple[str, ...],
    remove: tuple[str, ...],
    style: str,
    **given: Any,
) -> None:
    """Turn lists of URLs into sitemaps by section, under indexes.

    A SOURCE is CSV, TSV, a plain list, JSON Lines or Parquet, packed or not; - is standard
    input. Its columns are loc and, if you have them, lastmod, changefreq, priority and section.
    A rebuild keeps each URL in its file and rewrites only the files that change.
    """
    from sitemapkit.sources.any import Files

    typed = {
        name for name in ctx.params if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    if "sources" in typed and "update" not in typed:
        update = ()
    elif "sources" not in typed and typed & {"update", "remove"}:
        sources = ()  # a delta on the command line outranks the config's whole list
    with show.progress() as progress:
        result = sitemapkit.build(
            Files(sources) or None,
            update=Files(update) or None,
            remove=Files(remove) or None,
            sections=config.rules("sections"),
            exclude=config.rules("exclude"),
            fetching=Fetching.take(given),
            progress=progress,
            **given,
        )
    writing.report(result, style)
