"""The work of `coverage`: read the tree, judge it, and hold the result against the gates."""

import datetime
from pathlib import Path

import ada_url

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.assessment import assess, save_figures
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.engines import ENGINES, engine_named
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.notes import site_notes
from sitemapkit.coverage.experiments.stored import site_experiments
from sitemapkit.coverage.headline import headline
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import CoverageResult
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
        # Only the URLs that have a status need their text and date kept.
        has_tables = bool(store.exports("statuses", engine))
        asked = None if has_tables else store.observed_keys(engine, now - FRESH_DAYS * DAY)
        survey.read(keep=asked, dated=asked is None or len(asked) > 0)
        context = Context(survey, store, engine, now, start)
        found = assess(context)
        # `inspect` saves those of samples, and exported totals bring their own trend.
        save_figures(context, found, ("table", "mixed"))
        notes = found.notes + _about_store(store, engine)
        experiments = site_experiments(context)
        dated_notes = site_notes(context, found.sections, found.total)
        is_sample = store.is_sample()
    if survey.excluded:
        notes.append(f"Left out by [[exclude]]: {survey.excluded:,}.")

    by = "language" if survey.by_language else "section"
    sections, total = found.sections, found.total
    opening = headline(sections, total, found.whole_site, engine, by)
    failing = tuple(s.name for s in sections if s.high is not None and s.high < (fail_under or 0))
    rows = (*sections, total, *([found.whole_site] if found.whole_site else []))
    dropped = tuple(s.name for s in rows if s.change and s.change.verdict == "fall")
    # A gate that sees no share at all, or an outdated one, must not pass.
    is_blind = all(s.share is None for s in sections) or any(s.is_outdated for s in sections)
    fails_under = fail_under is not None and (bool(failing) or is_blind)
    fails_on_drop = fail_on_drop and (bool(dropped) or all(s.share is None for s in rows))
    home = ada_url.URL(survey.home)
    return CoverageResult(
        site=(ada_url.idna.decode(home.hostname) + home.pathname).rstrip("/"),
        engine=engine,
        by=by,
        date=day_of(now),
        urls=total.urls,
        headline=opening,
        summary=tuple(map(wording.sentence, opening)),
        sections=tuple(sections),
        total=total,
        whole_site=found.whole_site,
        failing=failing,
        dropped=dropped,
        ok=survey.tree.complete and not (fails_under or fails_on_drop),
        excluded=survey.excluded,
        notes=tuple(notes),
        experiments=experiments,
        dated_notes=dated_notes,
        sample_data=is_sample,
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


def _about_store(store: Store, engine: str) -> list[str]:
    if not store.path.exists():
        return [f"There is no store at {store.path} yet."]
    others = sorted(store.engines() & ENGINES.keys() - {engine})
    return [
        f"The store also has {ENGINES[name].title} data, which --engine {name} shows."
        for name in others
    ]
