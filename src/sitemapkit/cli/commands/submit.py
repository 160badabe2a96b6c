"""`sitemapkit submit`."""

from typing import TYPE_CHECKING, Any

import click

import sitemapkit
from sitemapkit.cli import engines, indexing, options, show

if TYPE_CHECKING:
    from sitemapkit import SubmitResult

_DONE = {"submit": "submitted", "withdraw": "withdrawn"}
_PLANNED = {"submit": "would submit", "withdraw": "would withdraw"}
_REMARKS = {
    "gone": "Some submitted indexes no longer exist. --withdraw takes them off the list.",
    "no room": "Google allows 500. Remove some in Search Console, or merge sections.",
}


@click.command("submit")
@engines.account
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@click.option("--withdraw", is_flag=True, help="Take back our section indexes that are gone.")
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Submit each section's index to Google or Yandex.

    In Search Console, each then becomes a filter in the Page indexing report. Publish the TREE
    first. With {host} in TREE, each host's tree goes to its own property.
    """
    with show.progress() as progress:
        result = sitemapkit.submit(**indexing.tree_options(given), progress=progress)
    engines.finish(result, style, _table, _notes)


def _table(result: "SubmitResult") -> None:
    words = _PLANNED if result.dry_run else _DONE
    rows = [
        (s.section or "–", s.url, s.error or words.get(s.action, s.action)) for s in result.steps
    ]
    show.table(("Section", "Sitemap", ""), rows, left=range(3))


def _notes(result: "SubmitResult") -> None:
    actions = {step.action for step in result.steps}
    show.findings(result.findings)
    indexing.remarks([*result.notes, *(_REMARKS[each] for each in _REMARKS if each in actions)])
