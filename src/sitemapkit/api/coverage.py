"""Say how much of each section is indexed, and why the rest is not."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Literal

import ada_url
import polars as pl

from sitemapkit.api.survey import Place, Survey, languages, latest_impressions, seen_keys
from sitemapkit.checking.results import CheckResult
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.output import spreadsheet_safe
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.selectors import SectionRules
from sitemapkit.indexing import change, evidence, explain, sampler, wording
from sitemapkit.indexing.clock import Clock, day_of
from sitemapkit.indexing.evidence import Evidence
from sitemapkit.indexing.population import among
from sitemapkit.indexing.results import CoverageResult, Point, SectionCoverage
from sitemapkit.indexing.store import Store, store_path
from sitemapkit.indexing.totals import Totals
from sitemapkit.reader.tree import Address
from sitemapkit.searchconsole import properties

WEAK_SHARE = 0.85


def coverage(
    tree: Address,
    *,
    store: Place | None = None,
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
        assessor = _Assessor(survey, saved, engine, by == "section", now)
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
    from sitemapkit.indexing import report

    return report.html(result, health)


def coverage_csv(result: CoverageResult) -> str:
    """Return a row for each section, with nothing that a spreadsheet would run."""
    return spreadsheet_safe(result.frame).write_csv(float_precision=4)


class _Assessor:
    """Lays the store's evidence over one reading of the tree."""

    def __init__(
        self, survey: Survey, store: Store, engine: str, by_section: bool, now: float
    ) -> None:
        self._survey, self._store, self._engine, self._now = survey, store, engine, now
        self._by_section = by_section
        self._records = store.records(now) if engine == "google" else {}
        self._impressions = latest_impressions(store.exports("impressions", engine))
        self._tables = store.exports("statuses", engine)
        statuses = evidence.statuses(self._tables)
        known = pl.concat([statuses["key"], pl.Series(list(self._records), dtype=pl.UInt64)]).sort()
        survey.read(keep=known)
        seen = seen_keys(self._impressions)
        depth = sampler.LOOK_AHEAD
        self._strata, placed = survey.population.strata(seen, self._records, depth, statuses["key"])
        self._statuses = statuses.join(placed, "key", maintain_order="left")
        self._pages = survey.pages(known)
        self._sites = store.sites()
        self._exports = store.exports("totals", engine)
        listings = survey.listings() if self._exports and by_section else []
        self._totals = Totals(self._exports if by_section else [], listings, self._is_ours)

    def sections(self) -> tuple[list[SectionCoverage], list[Evidence]]:
        found, chosen = [], {}
        for name, samples in change.current(self._strata, self._records, self._now).items():
            size = sum(each.tally.size for each in samples)
            rivals = self._evidence(name, size, samples)
            best = evidence.strongest(rivals)
            notes = [
                f"Also on record: {wording.percent(s.share)} ({wording.evidence(s)})."
                for s in (each.section for each in rivals if each is not best)
                if s.share is not None
            ]
            if not any(each.answered for each in samples) and self._has_expired(samples):
                notes.append(f"Its inspections are over {sampler.FRESH_DAYS} days old.")
            if best:
                noted = replace(best.section, notes=(*best.section.notes, *notes, *self._age(best)))
                chosen[name] = replace(best, section=noted)
            else:
                found.append(SectionCoverage(name, size, notes=tuple(notes)))
        real = change.real_changes({name: each.pairs for name, each in chosen.items()})
        found += [self._explained(each, name in real) for name, each in chosen.items()]
        return found, list(chosen.values())

    def whole_site(self) -> SectionCoverage | None:
        export = self._totals.whole_site
        found = export and evidence.from_totals("whole site", None, [export])
        if not (export and found):
            return None
        scope = f"the pages in {export.sitemap}" if export.sitemap else "pages outside sitemaps too"
        note = f"From {export.name}. It counts {scope}, and says nothing about any one section."
        if not export.site:
            note += " It names no site, and is taken to be this one's."
        return replace(self._explained(found, False), notes=(note, *self._age(found)))

    def notes(self) -> list[str]:
        notes = list(self._totals.notes)
        notes += [
            f"{each.name} is not used: it names no site, and the store has others. Import it "
            "again with --site."
            for each in self._exports
            if not each.site and not self._is_ours(None)
        ]
        if self._tables and self._tables[-1].rows.height and self._statuses.is_empty():
            notes.append(
                f"No imported URL is in this tree. Compare {self._tables[-1].rows['url'][0]} "
                f"with {self._survey.examples[0]}: scheme, host and final slash all count."
            )
        if self._exports and not self._by_section:
            notes.append("Google's exported totals are not used: they cannot be split by language.")
        if self._engine == "google" and "yandex" in self._store.engines():
            notes.append("The store also has Yandex data, which --engine yandex shows.")
        if not self._store.path.exists():
            notes.append(f"There is no store at {self._store.path} yet.")
        return notes

    def _evidence(self, name: str, size: int, samples: Sequence[sampler.Sample]) -> list[Evidence]:
        history = self._store.estimates(self._survey.home, name) if self._by_section else []
        trend = [Point(date.fromisoformat(row[0]), *row[1:]) for row in history]
        found = [
            evidence.from_table(name, size, self._statuses.filter(group=name)),
            *(evidence.from_totals(name, size, each) for each in self._totals.of(name)),
            evidence.from_sample(name, samples, self._records, trend),
        ]
        shown = [each.stratum for each in samples if each.stratum.seen]
        if shown:
            first = pl.Series(shown[0].front[:1], dtype=pl.UInt64)
            source = next(e for e, keys in self._impressions if among(keys, first).any())
            found.append(evidence.from_impressions(name, size, sum(s.size for s in shown), source))
        return [each for each in found if each]

    def _explained(self, found: Evidence, real: bool) -> SectionCoverage:
        section = found.section
        rows = (
            self._statuses.filter(group=section.name) if section.method == "totals" else found.rows
        )
        rows = rows.join(self._pages, "key", maintain_order="left")
        if section.method != "totals" or found.counts:
            section = replace(section, reasons=explain.reasons(rows, found.counts))
        if section.method in ("sample", "table") and (section.share or 0) < WEAK_SHARE:
            rows = rows.with_columns(languages(rows["url"]))
            exact = section.sample == section.urls
            section = replace(section, parts=explain.parts(rows, day_of(self._now), exact))
        return replace(section, change=section.change and replace(section.change, real=real))

    def _age(self, found: Evidence) -> list[str]:
        days = (day_of(self._now) - found.day).days
        return [f"This evidence is {days:,} days old."] if days > sampler.FRESH_DAYS else []

    def _has_expired(self, samples: Sequence[sampler.Sample]) -> bool:
        keys = (key for each in samples for key in each.stratum.front[:1])
        return any(self._records.get(key, sampler.UNASKED).indexed is not None for key in keys)

    def _is_ours(self, site: str | None) -> bool:
        """An export that names no site can be this one's only if the store knows no other."""
        if site is None:
            return all(map(self._is_ours, self._sites))
        return any(properties.covers(site, url) for url in self._survey.examples)
