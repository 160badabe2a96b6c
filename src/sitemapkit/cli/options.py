"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from sitemapkit.cli import config
from sitemapkit.cli.config import Place
from sitemapkit.core.fetching import Fetching

Function = TypeVar("Function", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    """Join option decorators into one."""

    def apply(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def formats(*choices: str) -> Callable[[Function], Function]:
    """`--format`, passed as `style`; the first choice is the default."""
    return click.option(
        "--format",
        "style",
        type=click.Choice(choices, case_sensitive=False),
        default=choices[0],
        show_default=True,
        help="Form of the output.",
    )


def _headers(_: click.Context, __: click.Parameter, lines: tuple[str, ...]) -> dict[str, str]:
    if not all(":" in line for line in lines):
        raise click.BadParameter("write it as 'Name: value'")  # never echo it: it may be a secret
    return {name.strip(): value.strip() for name, value in (x.split(":", 1) for x in lines)}


configurable = click.option(
    "--config",
    type=click.Path(path_type=Path),
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=config.load,
    help="Read options and rules from this file.  [default: sitemapkit.toml, if there is one]",
)

DATE = click.DateTime(["%Y-%m-%d", "%d.%m.%Y"])

tree = click.argument("tree", type=Place())
tree_base_url = click.option(
    "--base-url",
    metavar="URL",
    help="The public address of a local tree's folder.  [default: detected from the index]",
)

# These fill a `Fetching`; pass them on as `Fetching.take(options)`.
fetching = together(
    click.option(
        "--header",
        "headers",
        multiple=True,
        callback=_headers,
        metavar="'NAME: VALUE'",
        help="Send this header to the tree's own site, and to no other.",
    ),
    click.option("--user-agent", help="Send this User-Agent to the tree's own site."),
    click.option(
        "--allow-host",
        "allow_hosts",
        multiple=True,
        metavar="HOST",
        help="Also fetch sitemaps and follow redirects on this host.",
    ),
    click.option(
        "--concurrency",
        type=click.IntRange(1, 64),
        default=Fetching.concurrency,
        metavar="N",
        show_default=True,
        help="Requests under way at once.",
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, min_open=True),
        default=Fetching.timeout,
        metavar="SECONDS",
        show_default=True,
        help="How long to wait for a server that is silent.",
    ),
)
