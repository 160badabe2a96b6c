"""Judges each section on the best evidence that the store has."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import polars as pl

from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.evidence import kinds as evidence
from sitemapkit.coverage.evidence.impressions import latest_impressions, seen_keys
from sitemapkit.coverage.evidence.kinds import Evidence
from sitemapkit.coverage.evidence.totals import Totals
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import WEAK_SHARE, Point, SectionCoverage
from sitemapkit.coverage.stats import breakdown as explain
from sitemapkit.coverage.stats import change, sampler
from sitemapkit.coverage.stats.population import among
from sitemapkit.coverage.store import Store
from sitemapkit.coverage.survey import Survey, languages


class Assessor:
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
        self._statuses_of = self._statuses.partition_by("group", as_dict=True)
        self._pages = survey.pages(known)
        self._sites = store.sites()
        self._exports = store.exports("totals", engine)
        listings = survey.listings() if self._exports and by_section else []
        self._totals = Totals(self._exports if by_section else [], listings, self._is_ours)

    def sections(self) -> tuple[list[SectionCoverage], list[Evidence]]:
        """Return every section, and the evidence chosen for those that have any."""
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
        for each in self._explained(list(chosen.values())):
            moved = each.change and replace(each.change, real=each.name in real)
            found.append(replace(each, change=moved))
        return found, list(chosen.values())

    def whole_site(self) -> SectionCoverage | None:
        """Return the figures of an export that belongs to no one section."""
        export = self._totals.whole_site
        found = export and evidence.from_totals("whole site", None, [export])
        if not (export and found):
            return None
        scope = f"the pages in {export.sitemap}" if export.sitemap else "pages outside sitemaps too"
        note = f"From {export.name}. It counts {scope}, and says nothing about any one section."
        if not export.site:
            note += " It names no site, and is taken to be this one's."
        return replace(self._explained([found])[0], notes=(note, *self._age(found)))

    def notes(self) -> list[str]:
        """Say what in the store was not used, and why."""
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
        listed = self._statuses_of.get((name,))
        found = [
            None if listed is None else evidence.from_table(name, size, listed),
            *(evidence.from_totals(name, size, each) for each in self._totals.of(name)),
            evidence.from_sample(name, samples, self._records, trend),
        ]
        shown = [each.stratum for each in samples if each.stratum.seen]
        if shown and not any(each and each.section.share is not None for each in found):
            first = pl.Series(shown[0].front[:1], dtype=pl.UInt64)
            source = next(e for e, keys in self._impressions if among(keys, first).any())
            found.append(evidence.from_impressions(name, size, sum(s.size for s in shown), source))
        return [each for each in found if each]

    def _explained(self, found: Sequence[Evidence]) -> list[SectionCoverage]:
        """Add reasons and parts, to all sections in one pass."""
        if not found:
            return []
        rows = pl.concat(
            self._known_rows(each).with_columns(section=number) for number, each in enumerate(found)
        ).join(self._pages, "key", maintain_order="left")
        sections = [each.section for each in found]
        causes = explain.reasons(rows, dict(enumerate(each.counts for each in found)))
        exact = {
            number: each.sample == each.urls
            for number, each in enumerate(sections)
            if each.method in ("sample", "table") and (each.share or 0) < WEAK_SHARE
        }
        weak = rows.filter(pl.col("section").is_in(list(exact)))
        parts = explain.parts(weak.with_columns(languages(weak["url"])), day_of(self._now), exact)
        return [
            replace(each, reasons=causes.get(number, ()), parts=parts.get(number, ()))
            for number, each in enumerate(sections)
        ]

    def _known_rows(self, found: Evidence) -> pl.DataFrame:
        """Totals list no URL, so tables lend examples for the reasons that they count."""
        listed = self._statuses_of.get((found.section.name,)) if found.counts else None
        return found.rows if listed is None else listed[evidence.KNOWN.names()]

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
