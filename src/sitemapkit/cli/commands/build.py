"""`sitemapkit build`."""

from dataclasses import replace
from typing import Any

import click
from click.core import ParameterSource

import sitemapkit
from sitemapkit.cli import config, notifying, options, show, sourcing, writing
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
        "--only",
        multiple=True,
        metavar="SECTION",
        help="Replace this section, and leave the files of the others as they are.",
    ),
    click.option(
        "--host",
        multiple=True,
        metavar="PATTERN",
        help="With {host} in --out: a host of yours, or *.DOMAIN for its subdomains.  "
        "[default: every host]",
    ),
    click.option(
        "--lastmod-from-content",
        is_flag=True,
        help="Date a page by the run that sees its content change. A content_hash column does too.",
    ),
    sourcing.options,
    click.option(
        "--strip-param",
        "strip_params",
        multiple=True,
        metavar="PATTERN",
        help="Remove this query parameter from URLs; * matches any characters.",
    ),
    click.option(
        "--robots",
        type=Place(),
        metavar="FILE|URL",
        help="Exclude what this robots.txt disallows.  [default: a static site's own]",
    ),
    click.option(
        "--robots-agent",
        default="Googlebot",
        show_default=True,
        metavar="NAME",
        help="The crawler whose rules in --robots count.",
    ),
    click.option(
        "--x-default", metavar="LANGUAGE", help="Make each page's version in it the x-default."
    ),
    click.option(
        "--split-languages", is_flag=True, help="Give each section one part for each language."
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
    click.option(
        "--may-be-empty",
        multiple=True,
        type=Place(),
        metavar="SOURCE",
        help="Do not stop when this source has no rows.",
    ),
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

    A SOURCE is a table or list (CSV, text, xlsx, xls, ods, JSON, Parquet; - is standard input),
    a static site's folder, or a tree of sitemaps. The summary says which columns were used.
    A rebuild keeps each URL in its file and rewrites only the files that change.
    """
    from sitemapkit.build.sources.any import Files
    from sitemapkit.build.sources.inventory import names_database

    typed = {
        name for name in ctx.params if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    sections = config.rules("sections")
    # What the command line gives to read takes the place of all that the config gives.
    lists = "sources" in typed and not all(map(names_database, sources))
    if lists or typed & {"sql", "update"} or ("remove" in typed and "sources" not in typed):
        sources = (
            sources
            if "sources" in typed
            else tuple(filter(names_database, sources)) * ("sql" in typed)
        )
        given["sql"] = given["sql"] if "sql" in typed else ()
        sections = [replace(each, sql=None) for each in sections if each.patterns()]
    if typed & {"sources", "sql"} and "update" not in typed:
        update = ()
    with show.progress() as progress:
        result = sitemapkit.build(
            Files(sources) or None,
            update=Files(update) or None,
            remove=Files(remove) or None,
            sections=sections,
            exclude=config.rules("exclude"),
            indexnow=notifying.take_request(given),
            fetching=Fetching.take(given),
            progress=progress,
            **given,
        )
    writing.report(result, style, result.columns)
