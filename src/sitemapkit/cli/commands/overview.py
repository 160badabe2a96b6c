"""`sitemapkit overview`."""

import sys
from typing import TYPE_CHECKING, Any

import click

import sitemapkit
from sitemapkit.cli import indexing, letterhead, options, reports, show
from sitemapkit.coverage.engines import ENGINES

if TYPE_CHECKING:
    from sitemapkit import OverviewResult
    from sitemapkit.coverage.overview.results import EngineSummary

_FORMATS = ("text", "json", "html")
NAMES_SHOWN = 3


@click.command("overview")
@reports.output(_FORMATS)
@click.option("--fail-on-drop", is_flag=True, help="Exit 1 after a real fall, or with no site.")
@letterhead.options
@indexing.store
@options.configurable
def command(style: str | None, output: str, fail_on_drop: bool, **given: Any) -> None:
    """Show one row for each site in the store, real falls first.

    It reads no sitemap: the figures are those of each site's last `inspect` or `coverage`, or
    else of its imports.
    """
    style = style or reports.style_of(output, _FORMATS)
    head = letterhead.take(given, style)
    result = sitemapkit.overview(**given)
    with reports.opened(output) as file:
        if style == "html":
            file.write(sitemapkit.overview_html(result, **head).encode())
        else:
            (show.as_json if style == "json" else _table)(result)
    if not result.sites:
        show.message("The store has no site. Check --store, or run `inspect` or `import` first.")
    if output != "-":
        show.message(f"Written to {output}.")
    # With a mistyped --store, the alarm would otherwise stay silent for ever.
    if fail_on_drop and (not result.sites or any(site.fell for site in result.sites)):
        sys.exit(1)


def _table(result: "OverviewResult") -> None:
    if result.sample_data:
        show.data("(sample data)")
    header, rows = ["Site"], []
    for name in result.engines:
        header += [ENGINES[name].title, "Change", "Age"]
    for site in result.sites:
        cells = [cell for name in result.engines for cell in _cells(site.engines.get(name))]
        notes = [
            f"{ENGINES[name].title}: {', '.join(said)}."
            for name, summary in site.engines.items()
            if (said := _notes(summary))
        ]
        rows.append([site.site or "(no site named)", *cells, " ".join(notes)])
    if rows:
        show.table([*header, "Notes"], rows, left=range(len(header) + 1))


def _cells(summary: "EngineSummary | None") -> list[str]:
    from sitemapkit.coverage.report import wording
    from sitemapkit.coverage.results import SectionCoverage

    if summary is None:
        return ["–"] * 3
    s = summary
    total = SectionCoverage("total", s.urls or 0, s.share, s.low, s.high, change=s.change)
    share = wording.percent(s.share)
    if s.low != s.high:
        share = (
            wording.interval(total) if s.share is None else f"{share} ({wording.interval(total)})"
        )
    age = "–" if s.age_days is None else show.count(s.age_days, "day")
    return [share, wording.change(total), age]


def _notes(summary: "EngineSummary") -> list[str]:
    from sitemapkit.coverage.report import wording

    notes = [f"real fall in {_some(list(summary.dropped))}"] if summary.dropped else []
    if summary.scope == "site":
        notes.append("counts pages outside the sitemaps too")
    if summary.parts:
        notes.append(_some([f"{wording.percent(p.share)} of {p.name}" for p in summary.parts]))
    if summary.expired:
        notes.append("the inspections are too old")
    elif summary.outdated:
        notes.append("run `coverage` to count the new imports")
    elif summary.scope in ("parts", "urls"):
        notes.append("run `coverage` for the site's share")
    if not summary.complete:
        notes.append("some sitemaps were not read")
    return notes


def _some(names: list[str]) -> str:
    more = len(names) - NAMES_SHOWN
    return ", ".join(names[:NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
