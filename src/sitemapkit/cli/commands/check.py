"""`sitemapkit check`."""

import codecs
import sys
from typing import Any

import click

import sitemapkit
from sitemapkit.check.results import CheckFinding, CheckResult
from sitemapkit.cli import config, options, reports, show
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import SEVERITIES

EXAMPLES_SHOWN = 20
SECTIONS_SHOWN = 8
_FORMATS = ("text", "json", "csv", "xlsx", "github", "html")
_IN_MESSAGES = "%\r\n"
_IN_PROPERTIES = "%\r\n:,"


def _pages(_: click.Context, __: click.Parameter, text: str) -> int | str:
    return int(text) if text.isdecimal() else text.lower()


@click.command("check")
@options.tree
@options.tree_base_url
@click.option(
    "--site-url",
    metavar="URL",
    help="The address of the pages, if the sitemaps are on a CDN or in a folder of their own.",
)
@click.option(
    "--robots",
    type=config.Place(),
    metavar="FILE|URL",
    help="The robots.txt of a local tree's pages.  [default: the one in the tree's folder]",
)
@click.option(
    "--host",
    multiple=True,
    metavar="PATTERN",
    help="With {host} in TREE, check this host, or with *. its subdomains.  [default: all]",
)
@reports.output(_FORMATS, "csv and xlsx list every place, github gives annotations.")
@click.option(
    "--engine",
    multiple=True,
    type=click.Choice(["google", "yandex", "bing", "baidu"], case_sensitive=False),
    help="Add this engine's rules to Google's.",
)
@click.option("--select", multiple=True, metavar="RULE", help="Apply only these; * is a wildcard.")
@click.option("--ignore", multiple=True, metavar="RULE", help="Do not apply these.")
@click.option(
    "--fail-on",
    type=click.Choice([*SEVERITIES, "never"], case_sensitive=False),
    default="error",
    show_default=True,
    help="Exit 1 on a finding this severe, or worse.",
)
@reports.waivers
@click.option(
    "--pages",
    default="0",
    callback=_pages,
    metavar="N|all",
    help="Also request N pages of each section of a live tree, or all.",
)
@click.option(
    "--rate",
    type=click.FloatRange(min=0, min_open=True),
    default=2.0,
    show_default=True,
    metavar="N",
    help="Requests for pages a second.",
)
@options.fetching
@options.configurable
def command(style: str | None, output: str, **given: Any) -> None:
    """Find the faults in a tree of sitemaps.

    TREE is a sitemap or index file, a folder that holds sitemap.xml, a sitemap's URL, or a
    site's URL. For a local tree, give --base-url. `sitemapkit explain` lists the rules.

    With {host} in TREE, --base-url and --robots, the trees of many hosts are checked as one set.
    """
    style = style or reports.style_of(output, _FORMATS)
    if style == "xlsx" and output == "-":
        raise click.UsageError("--format xlsx needs --output FILE.")
    with reports.opened(output) as file:
        if style == "csv" and output != "-":  # without the mark, Excel garbles Cyrillic
            file.write(codecs.BOM_UTF8)
        with show.progress(wanted=not (style == "csv" and file.isatty())) as progress:
            result = sitemapkit.check(
                sections=config.rules("sections"),
                exclude=config.rules("exclude"),
                xlsx=file if style == "xlsx" else None,
                csv=file if style == "csv" else None,
                fetching=Fetching.take(given),
                progress=progress,
                **given,
            )
        if style == "html":
            file.write(sitemapkit.check_html(result).encode())
        elif style not in ("csv", "xlsx"):
            {"text": _text, "json": show.as_json, "github": _annotations}[style](result)
    if style == "csv":
        show.message("\n".join(_closing(result)))
    elif output != "-":
        show.message(f"{result.summary} Written to {output}.")
    sys.exit(0 if result.ok else 1)


def _text(result: CheckResult) -> None:
    for finding in result.findings:
        examples = finding.examples[:EXAMPLES_SHOWN]
        lines = [show.heading(finding), *(f"  {show.located(each)}" for each in examples)]
        if more := finding.count - len(examples):
            lines.append(f"  and {more:,} more; --output fixes.xlsx or --format csv lists them all")
        if finding.sections:
            lines.append(f"  Sections: {_sections(finding)}")
        if finding.console:
            lines.append(f"  Search Console: {' / '.join(finding.console)}")
        show.data("\n".join(map(show.plain, [*lines, f"  To do: {finding.advice}", ""])))
    show.data("\n".join(_closing(result)))


def _closing(result: CheckResult) -> list[str]:
    unchecked = [f"  {show.plain(each)}" for each in result.unchecked]
    return [*(["Not checked:", *unchecked, ""] if unchecked else []), result.summary]


def _annotations(result: CheckResult) -> None:
    for finding in result.findings:
        level = "notice" if finding.severity == "advice" else finding.severity
        for each in finding.examples[:EXAMPLES_SHOWN]:
            title = f"{finding.rule} ({finding.count:,})"
            where = {"file": each.file, "line": each.line, "title": title}
            quoted = f": {show.brief(each.value)}" if each.value else "."
            _annotate(level, f"{finding.message}{quoted}\n{finding.advice}", where)
    for text in result.unchecked:
        _annotate("notice", text, {"title": "Not checked"})
    show.data(result.summary)


def _annotate(level: str, text: str, properties: dict[str, Any]) -> None:
    """Escape as GitHub's workflow commands require, so that no value can start a command."""

    def escaped(value: object, specials: str) -> str:
        return "".join(f"%{ord(c):02X}" if c in specials else c for c in str(value))

    pairs = (f"{k}={escaped(v, _IN_PROPERTIES)}" for k, v in properties.items() if v is not None)
    show.data(f"::{level} {','.join(pairs)}::{escaped(text, _IN_MESSAGES)}")


def _sections(finding: CheckFinding) -> str:
    hits = [f"{name} ({count:,})" for name, count in finding.sections.items()]
    more = f" and {len(hits) - SECTIONS_SHOWN} more" if len(hits) > SECTIONS_SHOWN else ""
    return ", ".join(hits[:SECTIONS_SHOWN]) + more
