"""`sitemapkit submit`."""

import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import indexing, options, show

_DONE = {"submit": "submitted", "withdraw": "withdrawn"}
_PLANNED = {"submit": "would submit", "withdraw": "would withdraw"}
_REMARKS = {
    "gone": "Some submitted indexes no longer exist. --withdraw takes them off Google's list.",
    "no room": "Google allows 500. Remove some in Search Console, or merge sections.",
}


@click.command("submit")
@indexing.account
@click.option("--dry-run", is_flag=True, help="Show what would be sent, and send nothing.")
@click.option("--withdraw", is_flag=True, help="Take back our section indexes that are gone.")
@options.formats("text", "json")
@indexing.reading
def command(style: str, **given: Any) -> None:
    """Submit each section's index to Google Search Console.

    Each then becomes a filter in the Page indexing report. Publish the TREE first.
    """
    with show.progress() as progress:
        result = sitemapkit.submit(**indexing.tree_options(given), progress=progress)
    if style == "json":
        show.as_json(result)
    else:
        words = _PLANNED if result.dry_run else _DONE
        rows = [
            (s.section or "–", s.url, s.error or words.get(s.action, s.action))
            for s in result.steps
        ]
        show.table(("Section", "Sitemap", ""), rows, left=range(3))
    actions = {step.action for step in result.steps}
    show.findings(result.findings)
    indexing.remarks([*result.notes, *(_REMARKS[each] for each in _REMARKS if each in actions)])
    if actions & {"failed", "no room"}:
        sys.exit(1)
