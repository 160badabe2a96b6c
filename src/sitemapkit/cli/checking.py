"""The options that `check` shares with the health part of the coverage report."""

import click

from sitemapkit.cli import options

waivers = options.together(
    click.option(
        "--search-console",
        is_flag=True,
        help="The sitemaps are submitted there, so they may list URLs above their folder.",
    ),
    click.option(
        "--cross-site",
        multiple=True,
        metavar="URL",
        help="This site is verified along with the tree's own, so they may list each other's URLs.",
    ),
)
