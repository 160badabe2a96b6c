"""`sitemapkit demo`."""

import click

import sitemapkit
from sitemapkit.cli import indexing, show, writing


@click.command("demo")
def command() -> None:
    """Run the whole loop offline on an invented shop.

    It writes sitemaps, a store and a report under ./sitemapkit-demo. The commands are the real
    ones; Google and Yandex are stand-ins on this machine.
    """
    show.message("Sample data: the shop and the engines' answers are invented.")
    with show.progress() as progress:
        result = sitemapkit.demo(progress=progress)
    show.data("\n== build ==")
    writing.changes_table(result.build.sections, ("urls", "files", "bytes"))
    show.data("\n== submit, and status three weeks later ==")
    indexing.status(result.status)
    show.data("\n== inspect, once a week ==")
    for week, run in enumerate(result.inspections, 1):
        show.data(f"Week {week}: {run.answered:,} URLs inspected.")
    show.data("\n== coverage in week 1, before the blog's deep posts got links ==")
    indexing.shares(result.diagnosis.sections)
    show.data("\n== import ==")
    indexing.imports(result.imported)
    show.data("\n== coverage ==")
    indexing.coverage(result.coverage)
    for other in result.coverage.others:
        show.data(f"\n== coverage --engine {other.engine} ==")
        indexing.shares([*other.sections, other.total])
    show.data("\nTo go on: cd sitemapkit-demo, then `sitemapkit pages --status not-indexed`.")
    show.data(f"Open the report: {result.report}")
