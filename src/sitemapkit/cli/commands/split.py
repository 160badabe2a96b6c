"""`sitemapkit split`."""

from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, notifying, show, writing
from sitemapkit.core.fetching import Fetching


@click.command("split")
@click.argument("sitemap", type=config.Place())
@writing.where
@writing.how
def command(style: str, **given: Any) -> None:
    """Split an oversize sitemap by section, leaving each entry as it is.

    SITEMAP is a file or a URL, compressed or not, of any size. If it is the sitemap.xml in --out,
    an index takes its place, and any failure leaves it whole.
    """
    with show.progress() as progress:
        result = sitemapkit.split(
            sections=config.rules("sections"),
            indexnow=notifying.take_request(given),
            fetching=Fetching.take(given),
            progress=progress,
            **given,
        )
    writing.report(result, style)
