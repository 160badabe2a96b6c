"""`sitemapkit experiment`."""

import sys
from typing import Any

import click
from click.core import ParameterSource

import sitemapkit
from sitemapkit.cli import config, experiments, indexing, options, show

_ONLY_FOR_START = ("tree", "section", "urls", "date", "budget")


@click.command("experiment")
@click.argument("action", type=click.Choice(["start", "show", "stop"]))
@click.argument("name")
@click.argument("tree", type=config.Place(), required=False)
@click.option("--section", metavar="NAME", help="start: split this section.")
@click.option(
    "--urls", type=config.Place(), metavar="FILE", help="start: split the URLs in this table."
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False),
    metavar="FILE",
    help="start, show: write the URLs to fix here, as CSV.",
)
@click.option("--date", metavar="DATE", help="start: when the fix goes live.  [default: today]")
@click.option(
    "--budget",
    type=click.IntRange(min=0),
    default=2000,
    show_default=True,
    metavar="N",
    help="start: the daily calls of `inspect`, for the forecast.",
)
@click.option("--site", metavar="PROPERTY", help="show, stop: the site, if several use the name.")
@indexing.store
@indexing.sections_from
@options.formats("text", "json")
@options.tree_base_url
@options.fetching
@options.configurable
def command(action: str, name: str, style: str, site: str | None, **given: Any) -> None:
    """Test a fix on a random half of a section, against the other half.

    `start NAME TREE` writes the URLs to fix, and `inspect` then compares them with the rest each
    day. `show NAME` gives the effect and a verdict, however often you look. `stop NAME` gives the
    calls back to the sample.
    """
    if action == "start":
        _start(name, style, given)
        return
    # The config's values for `start` do not apply here.
    source = click.get_current_context().get_parameter_source
    typed = {key for key in given if source(key) is ParameterSource.COMMANDLINE}
    for key in (*_ONLY_FOR_START, *(["output"] if action == "stop" else [])):
        if key in typed:
            spelt = "TREE" if key == "tree" else f"--{key}"
            raise click.UsageError(f"`experiment {action}` takes no {spelt}.")
    if action == "show":
        output = given["output"] if "output" in typed else None
        result = sitemapkit.experiment_show(name, site=site, output=output, store=given["store"])
    else:
        result = sitemapkit.experiment_stop(name, site=site, store=given["store"])
    if style == "json":
        show.as_json(result)
    else:
        show.data("\n".join(map(show.plain, experiments.experiment_lines(result))))


def _start(name: str, style: str, given: dict[str, Any]) -> None:
    if given["tree"] is None:
        raise click.UsageError("Give the TREE: `experiment start NAME TREE`.")
    if given["output"] in (None, "-"):
        raise click.UsageError("Give --output FILE: the CSV file for the URLs to fix.")
    with show.progress() as progress:
        result = sitemapkit.experiment_start(
            name, **indexing.tree_options(given), exclude=config.rules("exclude"), progress=progress
        )
    if style == "json":
        show.as_json(result)
    else:
        show.data("\n".join(map(show.plain, experiments.start_lines(result))))
    show.findings(result.findings)
    indexing.remarks(result.notes)
    if result.findings:
        sys.exit(1)
