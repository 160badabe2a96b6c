"""`sitemapkit init`."""

from typing import Any

import click

import sitemapkit
from sitemapkit.cli import options, show, sourcing
from sitemapkit.cli.config import DEFAULT_FILE, Place
from sitemapkit.core.fetching import Fetching


@click.command("init")
@click.argument("sources", nargs=-1, type=Place(), metavar="SOURCE...")
@click.option(
    "--base-url",
    metavar="URL",
    help="The public address of --out.  [default: the site that the URLs are on]",
)
@click.option(
    "--out",
    type=Place(),
    default="public",
    show_default=True,
    metavar="DIR",
    help="The folder that build is to publish in.",
)
@click.option(
    "--output",
    type=Place(),
    default=str(DEFAULT_FILE),
    show_default=True,
    metavar="FILE",
    help="The config to write.",
)
@click.option("--force", is_flag=True, help="Replace a config that is there already.")
@sourcing.options
@options.formats("text", "json")
@options.fetching
def command(sources: tuple[str, ...], style: str, **given: Any) -> None:
    """Write a commented sitemapkit.toml, with sections proposed from the URLs.

    A SOURCE is anything that build reads. Nothing is published.
    """

    with show.progress() as progress:
        result = sitemapkit.init(sources, fetching=Fetching.take(given), progress=progress, **given)
    if style == "json":
        show.as_json(result)
    else:
        sourcing.show_columns(result.columns)
        show.table(["Section", "URLs"], [*result.sections.items(), ("left over", result.left_over)])
        named = "" if result.path == str(DEFAULT_FILE) else f" --config {result.path}"
        show.data(f"\nWrote {result.path}, for {result.base_url}")
        if result.hosts:
            show.data(f"Each host gets a tree of its own: {', '.join(result.hosts)}")
        show.data(f"Look it over, then run: sitemapkit build{named}")
    show.findings(result.findings)
    raise SystemExit(1 if any(each.severity == "error" for each in result.findings) else 0)
