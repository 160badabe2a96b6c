"""What `submit` and `status` share: an engine's account, and a tree or a set of trees."""

import sys
from collections.abc import Callable
from typing import Any

import click

from sitemapkit.cli import indexing, options, show

account = options.together(
    indexing.engine,
    indexing.account,
    click.option(
        "--host",
        multiple=True,
        metavar="PATTERN",
        help="With {host} in TREE: take this host, or with *.example.com its subdomains.  "
        "[default: every host that has a tree]",
    ),
)


def finish(
    result: Any, style: str, data: Callable[[Any], None], notes: Callable[[Any], None]
) -> None:
    """Print the `data` and the `notes` of a tree, or of each tree in a set, and exit."""
    from sitemapkit.coverage.engines.tree_sets import HostResult, HostsResult

    is_set = isinstance(result, HostsResult)
    if style == "json":
        show.as_json(result)
    for each in result.hosts if is_set else [HostResult("", result, None)]:
        if each.error:
            show.findings(each.error.findings)
            show.message(f"Error: {each.host}: {each.error.message}")
            continue
        if style != "json":
            if is_set:
                show.data(f"\n{each.host}")
            data(each.result)
        notes(each.result)
    if not result.ok:
        sys.exit(1)
