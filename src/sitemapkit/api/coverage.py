"""Say how much of each section is indexed, and why the rest is not."""

from typing import Literal

import ada_url

from sitemapkit.check.results import CheckResult
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.assessment import Assessor
from sitemapkit.coverage.clock import Clock, day_of
from sitemapkit.coverage.evidence import kinds as evidence
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import CoverageResult
from sitemapkit.coverage.store import Store, store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.output.files import spreadsheet_safe
from sitemapkit.sections.selectors import SectionRules


def coverage(
    tree: Address,
    *,
    store: Address | None = None,
    by: Literal["section", "language"] = "section",
    engine: Literal["google", "yandex"] = "google",
    fail_under: float | None = None,
    base_url: str | None = None,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> CoverageResult:
    """Judge each section on the best evidence in the store. It makes no call to Google.

    `fail_under` is a share from 0 to 1.
    """
    if by not in ("section", "language") or engine not in ("google", "yandex"):
        raise ConfigError("`by` is section or language, and `engine` is google or yandex.")
    if not 0 <= (fail_under or 0) <= 1:
        raise ConfigError("`fail_under` is a share from 0 to 1.")
    now = (clock or Clock()).now()
    with (
        Store(store_path(store, tree), create=False) as saved,
        Survey(tree, base_url, sections, fetching, progress, by == "language") as survey,
    ):
        assessor = Assessor(survey, saved, engine, by == "section", now)
        found, chosen = assessor.sections()
        whole_site, notes = assessor.whole_site(), assessor.notes()
        is_sample = saved.is_sample()

    found.sort(key=lambda s: (s.share is None, -(s.missing or 0), s.low is None, -s.urls, s.name))
    urls = sum(each.urls for each in found)
    home = ada_url.URL(survey.home)
    return CoverageResult(
        site=(ada_url.idna.decode(home.hostname) + home.pathname).rstrip("/"),
        engine=engine,
        by=by,
        date=day_of(now),
        urls=urls,
        summary=wording.summary(found, by, whole_site),
        sections=tuple(found),
        total=evidence.total(chosen, urls),
        whole_site=whole_site,
        failing=tuple(s.name for s in found if s.high is not None and s.high < (fail_under or 0)),
        notes=tuple(notes),
        sample_data=is_sample,
        complete=survey.tree.complete,
        findings=survey.tree.faults.findings(),
    )


def coverage_html(result: CoverageResult, health: CheckResult | None = None) -> str:
    """Return the report as one HTML file. `health` adds what `check` found in the sitemaps."""
    from sitemapkit.coverage.report import page as report

    return report.html(result, health)


def coverage_csv(result: CoverageResult) -> str:
    """Return a row for each section, with nothing that a spreadsheet would run."""
    return spreadsheet_safe(result.frame).write_csv(float_precision=4)
