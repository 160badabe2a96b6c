"""Say how much of each section is indexed, and why the rest is not."""

import datetime
from typing import Literal

from sitemapkit.check.results import CheckResult
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.reporting import report
from sitemapkit.coverage.results import CoverageResult
from sitemapkit.coverage.store import store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.output.files import spreadsheet_safe
from sitemapkit.sections.selectors import ExcludeRules, SectionRules


def coverage(
    tree: Address,
    *,
    store: Address | None = None,
    by: Literal["section", "language"] = "section",
    engine: str = "google",
    since: datetime.date | str | None = None,
    fail_under: float | None = None,
    fail_on_drop: bool = False,
    base_url: str | None = None,
    sections: SectionRules = (),
    sections_from: Address | None = None,
    exclude: ExcludeRules = (),
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> CoverageResult:
    """Judge each section on the best evidence in the store. It calls no search engine.

    Change is measured from `since`, by default over 28 days. `fail_under`, a share from 0 to 1,
    and `fail_on_drop` are gates that set the result's `ok`. `sections_from` is a table of URL and
    section.
    """
    if by not in ("section", "language"):
        raise ConfigError("`by` is section or language.")
    path, now = store_path(store, tree), (clock or Clock()).now()
    with Survey(
        tree, base_url, sections, fetching, progress, exclude, by == "language", sections_from
    ) as survey:
        return report(survey, path, engine, now, since, fail_under, fail_on_drop)


def coverage_html(
    result: CoverageResult,
    health: CheckResult | None = None,
    *,
    lang: str = "en",
    agency: str | None = None,
    logo: Address | None = None,
    comment: str | None = None,
) -> str:
    """Return the report as one HTML file. `health` adds what `check` found in the sitemaps.

    `lang` is en, ru or az. `agency`, `logo` and `comment` go at the top of the page.
    """
    from sitemapkit.coverage.report import page

    return page.html(result, health, lang, agency, logo, comment)


def coverage_csv(result: CoverageResult) -> str:
    """Return a row for each section, with nothing that a spreadsheet would run."""
    return spreadsheet_safe(result.frame).write_csv(float_precision=4)
