"""`sitemapkit notify`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import notifying, options, show
from sitemapkit.cli.config import Place


@click.command("notify")
@click.option(
    "--out", required=True, type=Place(), metavar="DIR", help="The folder that was published in."
)
@notifying.settings
@options.formats("text", "json")
@options.configurable
def command(out: str, style: str, **given: Any) -> None:
    """Send the IndexNow notices that are waiting.

    They are those that `build --indexnow` could not send, and those past its limit.
    """
    with show.progress() as progress:
        result = sitemapkit.notify(out=out, indexnow=notifying.take(given), progress=progress)
    show.as_json(result) if style == "json" else notifying.summary(result)
    show.findings(result.findings)
    sys.exit(0 if result.ok else 1)
