"""`sitemapkit demo`."""

import click

import sitemapkit
from sitemapkit.cli import indexing, show, writing


@click.command("demo")
def command() -> None:
    """Run the whole loop offline on an invented shop.

    It writes sitemaps, a store and a report under ./sitemapkit-demo. The commands are the real
    ones; Google is a stand-in on this machine.
    """
    show.message("Sample data: the shop and Google's answers are invented.")
    with show.progress() as progress:
        result = sitemapkit.demo(progress=progress)
    show.data("\n== build ==")
    writing.changes_table(result.build.sections, ("urls", "files", "bytes"))
    show.data("\n== submit, and status three weeks later ==")
    indexing.status(result.status)
    show.data("\n== inspect, once a week ==")
    for week, run in enumerate(result.inspections, 1):
        show.data(f"Week {week}: {run.answered:,} URLs inspected.")
    show.data("\n== import ==")
    indexing.imports(result.imported)
    show.data("\n== coverage ==")
    indexing.coverage(result.coverage)
    show.data(f"\nOpen the report: {result.report}")
