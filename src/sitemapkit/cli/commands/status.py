"""`sitemapkit status`."""

from typing import TYPE_CHECKING, Any

import click

import sitemapkit
from sitemapkit.cli import engines, indexing, options, show

if TYPE_CHECKING:
    from sitemapkit import StatusResult


@click.command("status")
@engines.account
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Show what Google or Yandex made of each section's sitemaps.

    The engine's count is of the URLs it found in them; `coverage` says how many are indexed. The
    exit code is 1 if it reports an error. With {host} in TREE, each host's tree is shown.
    """
    with show.progress() as progress:
        result = sitemapkit.status(**indexing.tree_options(given), progress=progress)
    engines.finish(result, style, _tables, _notes)


def _tables(result: "StatusResult") -> None:
    sections = (*result.sections, result.top)
    indexing.status(result)
    if links := [(each.name, link) for each in sections for link in each.links]:
        show.data()
        show.table(("Section", "Page indexing report"), links, left=(0, 1))


def _notes(result: "StatusResult") -> None:
    show.findings(result.findings)
    unsent = any(each.state == "not submitted" for each in (*result.sections, result.top))
    option = "" if result.engine == "google" else f" --engine {result.engine}"
    advice = f"`sitemapkit submit{option}` sends the rest."
    indexing.remarks([advice] if unsent else [], result.complete)
