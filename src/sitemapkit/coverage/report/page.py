"""The report as one HTML file that needs no script and no network."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from sitemapkit.check.results import CheckResult
from sitemapkit.core.addresses import Address
from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.reasons import TERMS
from sitemapkit.coverage.report import actions
from sitemapkit.coverage.report.advice import ADVICE
from sitemapkit.coverage.report.chart import Chart, chart, scale
from sitemapkit.coverage.report.figures import MAIN_LANGUAGE
from sitemapkit.coverage.report.language import language_named
from sitemapkit.coverage.report.letterhead import letterhead
from sitemapkit.coverage.report.messages import N_
from sitemapkit.coverage.report.rendering import render
from sitemapkit.coverage.results import CoverageResult, SectionCoverage
from sitemapkit.coverage.survey import NO_LANGUAGE
from sitemapkit.sections.labels import REST

SECTIONS_IN_FULL = 12  # the others are folded, and have less detail
FALLS_FIRST = 4
POINTS_IN_FULL, POINTS_FOLDED = 110, 22


@dataclass(frozen=True)
class Row:
    """One section, with its figures in each engine."""

    name: str
    urls: int
    engines: dict[str, SectionCoverage]

    def has_details(self, is_whole_site: bool) -> bool:
        """Tell whether there is more to say. The site's trend and reasons are said elsewhere."""
        return any(
            (s.remarks or s.splits or s.parts or s.crawl or s.visits)
            or (not is_whole_site and (s.reasons or len(s.trend) > 1))
            for s in self.engines.values()
        )


def html(
    coverage: CoverageResult,
    health: CheckResult | None = None,
    lang: str = "en",
    agency: str | None = None,
    logo: Address | None = None,
    comment: str | None = None,
) -> str:
    """Render the report. `health` is a result of `check`, for a part of its own."""
    coverage, *others = (_with_rest_named(each, lang) for each in (coverage, *coverage.others))
    results = sorted((coverage, *others), key=lambda each: list(ENGINES).index(each.engine))
    # An engine with no evidence is named on the first screen, and fills no table with dashes.
    measured = [each for each in results if _has_evidence(each)] or [coverage]
    rows = _rows(measured)
    is_whole_site = len(rows) == 1 and coverage.whole_site is None
    detailed = [row for row in rows if row.has_details(is_whole_site)]
    fell = sorted(filter(_pages_lost, detailed), key=_pages_lost, reverse=True)[:FALLS_FIRST]
    detailed = fell + [row for row in detailed if row not in fell]
    return render(
        "coverage.html",
        lang,
        letterhead(agency, logo, comment),
        coverage=coverage,
        health=health,
        results=results,
        measured=measured,
        rows=rows,
        is_whole_site=is_whole_site,
        in_full=detailed[:SECTIONS_IN_FULL],
        folded=detailed[SECTIONS_IN_FULL:],
        anchors={row.name: f"section-{number}" for number, row in enumerate(detailed, 1)},
        actions=actions.actions(measured),
        site_figures=actions.site_figures,
        site_reasons=actions.site_reasons,
        terms=actions.terms,
        owner_of=lambda code: ADVICE[TERMS[code].advice].owner,
        moved=_moved,
        charts=partial(_charts, coverage),
        sites=[actions.site_figures(each) for each in measured],
    )


def _with_rest_named(result: CoverageResult, lang: str) -> CoverageResult:
    """Translate the one name that is ours: that of the pages with no section or no language."""
    ours, title = (NO_LANGUAGE, MAIN_LANGUAGE) if result.by == "language" else (REST, N_("other"))
    name = language_named(lang).text(title)
    if any(each.name == name for each in result.sections):
        return result
    named = (replace(s, name=name) if s.name == ours else s for s in result.sections)
    notes = (replace(n, section=name) if n.section == ours else n for n in result.dated_notes)
    return replace(result, sections=tuple(named), dated_notes=tuple(notes))


def _has_evidence(result: CoverageResult) -> bool:
    return result.whole_site is not None or any(each.low is not None for each in result.sections)


def _rows(results: Sequence[CoverageResult]) -> list[Row]:
    """Join the engines' sections, those with the most pages missing in any engine first."""
    rows: dict[str, Row] = {}
    for result in results:
        for section in result.sections:
            row = rows.setdefault(section.name, Row(section.name, section.urls, {}))
            row.engines[result.engine] = section
    if len(results) == 1:
        return list(rows.values())
    return sorted(rows.values(), key=lambda row: -max(s.missing or 0 for s in row.engines.values()))


def _pages_lost(row: Row) -> float:
    falls = (s.change for s in row.engines.values() if s.change and s.change.verdict == "fall")
    return max((-change.shift * row.urls for change in falls), default=0)


def _moved(result: CoverageResult) -> list[SectionCoverage]:
    """Return the largest real fall, then the other real moves by their size in pages."""
    if len(result.sections) == 1 and result.total.change:
        return []
    real = [(each, each.change) for each in result.sections if each.change and each.change.real]
    real.sort(key=lambda pair: -abs(pair[1].shift) * pair[0].urls)
    worst = next((section for section, change in real if change.shift < 0), None)
    return sorted((section for section, _ in real), key=lambda section: section is not worst)


def _charts(
    coverage: CoverageResult,
    sections: Iterable[SectionCoverage],
    name: str | None = None,
    in_full: bool = True,
) -> list[Chart | None]:
    """Chart a section in each engine, on one scale. With no `name`, it is the whole site."""
    trends = [each.trend for each in sections]
    ends = scale([point for trend in trends if len(trend) > 1 for point in trend])
    notes = [
        note.date for note in coverage.dated_notes if name is None or note.section in (None, name)
    ]
    most = POINTS_IN_FULL if in_full else POINTS_FOLDED
    return [chart(trend, notes, most, ends) for trend in trends]
