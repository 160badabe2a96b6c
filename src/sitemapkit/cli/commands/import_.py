"""`sitemapkit import`."""

import sys
from datetime import datetime
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import indexing, options, show


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(), metavar="FILE...")
@click.option("--section", metavar="NAME", help="The section that exported totals are for.")
@click.option("--site", metavar="URL", help="The site, for logs, paths and totals that name none.")
@click.option(
    "--bot-ranges",
    multiple=True,
    metavar="FILE|URL",
    help="A crawler's addresses, to verify its visits in logs. yandex=FILE says whose they are.",
)
@click.option(
    "--engine",
    type=indexing.engine_names,
    help="The search engine that a plain table is about.  [default: detected from the file]",
)
@click.option(
    "--date",
    type=options.DATE,
    metavar="DATE",
    help="The day of a table that gives none: 2026-03-28 or 28.03.2026.",
)
@indexing.store
@options.formats("text", "json")
@options.configurable
def command(style: str, date: datetime | None, **given: Any) -> None:
    """Take exports, crawls and access logs into the store, with no credentials.

    A FILE is a Page indexing or Performance export from Search Console (zip, folder or xlsx, in
    any language), Screaming Frog's Search Console tab, Yandex Webmaster's pages, a crawl from
    Screaming Frog, Sitebulb or Ahrefs, any table of URLs with a status or further columns, or a web
    server's access log, plain or compressed.
    """
    result = sitemapkit.import_(date=date.date() if date else None, **given)
    if style == "json":
        show.as_json(result)
    else:
        indexing.imports(result)
        show.data("Next: `sitemapkit coverage`, with the site's address or its sitemaps' folder.")
    show.findings(result.findings)
    if any(finding.severity == "error" for finding in result.findings):
        sys.exit(1)
