"""The work of `coverage`: read the tree, judge it, and hold the result against the gates."""

import datetime
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.assessment import assess, save_figures
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.crawls.stored import ANY_ENGINE, CRAWL, Crawls
from sitemapkit.coverage.drivers.sections import with_drivers
from sitemapkit.coverage.engines import ENGINES, engine_named
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.notes import site_notes, unknown_sections
from sitemapkit.coverage.experiments.stored import site_experiments
from sitemapkit.coverage.headline import headline
from sitemapkit.coverage.logs.stored import LOG, Visits
from sitemapkit.coverage.reach import TOTAL, site_reach
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import CoverageResult
from sitemapkit.coverage.site_names import readable_name
from sitemapkit.coverage.stats.draws import FRESH_DAYS
from sitemapkit.coverage.store import Store
from sitemapkit.coverage.survey import Survey


def report(
    survey: Survey,
    path: Path,
    engine: str,
    now: float,
    since: datetime.date | str | None,
    fail_under: float | None,
    fail_on_drop: bool,
) -> CoverageResult:
    """Report on a tree that has not been read yet, from the store at `path`."""
    engine_named(engine)
    if not 0 <= (fail_under or 0) <= 1:
        raise ConfigError("`fail_under` is a share from 0 to 1.")
    start = _checked_date(since, now)
    with Store(path, create=False) as store:
        others = sorted(store.engines() & ENGINES.keys() - {engine})
        _read(survey, store, [engine, *others], now)
        crawls = Crawls(Context(survey, store, engine, now))
        result, *other_results = (
            _judged(Context(survey, store, name, now, start), crawls) for name in (engine, *others)
        )
    measured = tuple(
        each for each in other_results if each.total.method != "not measured" or each.whole_site
    )
    notes = [*result.notes, *survey.notes({s.name: s.urls for s in result.sections})]
    notes += unknown_sections(result.dated_notes, result.sections) if not survey.by_language else ()
    if not path.exists():
        notes.append(f"There is no store at {path} yet.")
    notes += (
        f"The store also has {ENGINES[each.engine].title} data, which the HTML report and "
        f"--engine {each.engine} show."
        for each in measured
    )
    result = replace(result, others=measured, notes=tuple(notes))
    return _with_gates(result, fail_under, fail_on_drop)


def _read(survey: Survey, store: Store, engines: Sequence[str], now: float) -> None:
    """Read the tree, keeping the text and date of only those URLs that something is known of."""
    in_bulk = [*(("statuses", name) for name in engines), (CRAWL, ANY_ENGINE), (LOG, ANY_ENGINE)]
    if any(store.exports(kind, name) for kind, name in in_bulk):
        survey.read(keep=None, dated=True)
    else:
        asked = pl.concat(store.observed_keys(name, now - FRESH_DAYS * DAY) for name in engines)
        survey.read(keep=asked.sort(), dated=len(asked) > 0)


def _with_gates(
    result: CoverageResult, fail_under: float | None, fail_on_drop: bool
) -> CoverageResult:
    sections = result.sections
    rows = (*sections, result.total, *([result.whole_site] if result.whole_site else []))
    failing = tuple(s.name for s in sections if s.high is not None and s.high < (fail_under or 0))
    dropped = tuple(s.name for s in rows if s.change and s.change.verdict == "fall")
    # A gate that sees no share at all, or an outdated one, must not pass.
    is_blind = all(s.share is None for s in sections) or any(s.is_outdated for s in sections)
    fails_under = fail_under is not None and (bool(failing) or is_blind)
    fails_on_drop = fail_on_drop and (bool(dropped) or all(s.share is None for s in rows))
    is_ok = result.complete and not (fails_under or fails_on_drop)
    return replace(result, failing=failing, dropped=dropped, ok=is_ok)


def _judged(context: Context, crawls: Crawls) -> CoverageResult:
    """Return one engine's result."""
    survey, engine = context.survey, context.engine
    found = assess(context)
    # `inspect` saves those of samples, and exported totals bring their own trend.
    save_figures(context, found, ("table", "mixed"))
    visits = Visits(context)
    reach = site_reach(context, crawls, visits)
    sections = [
        replace(s, crawl=reach.crawled.get(s.name), visits=reach.visited.get(s.name))
        for s in with_drivers(context, found.sections, found.detailed, crawls, visits)
    ]
    total = replace(found.total, crawl=reach.crawled.get(TOTAL), visits=reach.visited.get(TOTAL))

    by = "language" if survey.by_language else "section"
    opening = headline(sections, total, found.whole_site, engine, by)
    return CoverageResult(
        site=readable_name(survey.home),
        engine=engine,
        by=by,
        date=day_of(context.now),
        urls=total.urls,
        headline=opening,
        summary=tuple(map(wording.sentence, opening)),
        sections=tuple(sections),
        total=total,
        whole_site=found.whole_site,
        failing=(),
        excluded=survey.excluded,
        notes=tuple(found.notes),
        crawl=reach.crawl,
        logs=reach.logs,
        experiments=site_experiments(context),
        dated_notes=site_notes(context, sections, total),
        sample_data=context.store.is_sample(),
        complete=survey.tree.complete,
        findings=survey.tree.faults.findings(),
    )


def _checked_date(since: datetime.date | str | None, now: float) -> datetime.date | None:
    if since is None:
        return None
    try:
        day = datetime.date.fromisoformat(str(since)[:10])
    except ValueError as error:
        raise ConfigError(f"--since {since} is not a date. Write one as 2026-03-28.") from error
    if day > day_of(now + DAY):
        raise ConfigError(f"--since {day} is in the future. Give the day to compare with.")
    return day
