"""`sitemapkit coverage`."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import click

import sitemapkit
from sitemapkit.cli import config, indexing, letterhead, options, reports, show

_FORMATS = ("text", "json", "csv", "html")


def _share(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        number = float(text.replace(",", ".").removesuffix("%"))
        if 0 <= number <= 100:
            return number / 100 if number > 1 or text.endswith("%") else number
    raise click.BadParameter("write a share such as 80% or 0.8")


@click.command("coverage")
@reports.output(_FORMATS)
@click.option(
    "--by",
    type=click.Choice(["section", "language"], case_sensitive=False),
    default="section",
    show_default=True,
    help="What each row is.",
)
@indexing.engine
@click.option(
    "--since",
    type=options.DATE,
    metavar="DATE",
    help="Measure change from this day.  [default: 28 days back, or the start of the history]",
)
@click.option(
    "--fail-under",
    callback=_share,
    metavar="SHARE",
    help="Exit 1 if a section's whole interval is under this share, such as 80%.",
)
@click.option("--fail-on-drop", is_flag=True, help="Exit 1 if a section or the total really fell.")
@click.option(
    "--health/--no-health",
    default=True,
    show_default=True,
    help="In HTML, add what `check` finds. That reads the tree a second time.",
)
@letterhead.options
@reports.waivers
@indexing.sections_from
@indexing.store
@indexing.reading
def command(style: str | None, output: str, health: bool, **given: Any) -> None:
    """Report how much of each section is indexed, and why the rest is not.

    TREE is the site's URL, a sitemap's URL, or a folder or file of sitemaps. It uses what
    `inspect` and `import` have stored, and calls no search engine. For a page to send to a client,
    add --output report.html.
    """
    from sitemapkit.output.files import file_start

    with contextlib.suppress(OSError):
        if output != "-" and file_start(Path(output)).startswith(b"SQLite format 3\0"):
            raise sitemapkit.ConfigError(
                f"{output} is a database, and was left alone. Name another file as --output."
            )
    style = style or reports.style_of(output, _FORMATS)
    head = letterhead.take(given, style)
    waivers = {name: given.pop(name) for name in ("search_console", "cross_site")}
    given = {**indexing.tree_options(given), "exclude": config.rules("exclude")}
    with show.progress() as progress:
        result, checked = sitemapkit.coverage(**given, progress=progress), None
        if style == "html" and health and given["tree"] != "-":
            reading = {name: given[name] for name in ("tree", "base_url", "sections", "fetching")}
            checked = sitemapkit.check(**reading, **waivers, progress=progress)
    with reports.opened(output) as file:
        if style == "html":
            file.write(sitemapkit.coverage_html(result, checked, **head).encode())
        elif style == "csv":  # without the mark, Excel garbles names that are not Latin
            text = sitemapkit.coverage_csv(result)
            file.write(text.encode("utf-8" if output == "-" or text.isascii() else "utf-8-sig"))
        else:
            (show.as_json if style == "json" else indexing.coverage)(result)

    show.findings(result.findings)
    notes = [*result.notes, *([f"Written to {output}."] if output != "-" else [])]
    unmeasured = [each.name for each in result.sections if each.share is None]
    if result.failing:
        notes.append(f"Under {given['fail_under'] * 100:g}%: {', '.join(result.failing)}.")
    if given["fail_under"] is not None and unmeasured:
        notes.append(f"No share to hold against --fail-under: {', '.join(unmeasured)}.")
    outdated = [s.name for s in result.sections if s.is_outdated]
    if given["fail_under"] is not None and outdated:
        notes.append(f"Too outdated for --fail-under, so export again: {', '.join(outdated)}.")
    if given["fail_on_drop"] and result.dropped:
        notes.append(f"A real fall: {', '.join(result.dropped)}.")
    if given["fail_on_drop"] and unmeasured:
        notes.append(f"No share for --fail-on-drop to watch: {', '.join(unmeasured)}.")
    indexing.remarks(notes, result.complete)
    if not result.ok:
        sys.exit(1)
