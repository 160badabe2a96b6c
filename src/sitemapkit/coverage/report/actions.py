"""The whole site's reasons, and the work that they call for, by the pages to gain."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from math import hypot
from operator import or_
from typing import Literal

from sitemapkit.coverage.reasons import TERMS
from sitemapkit.coverage.report.advice import ADVICE, Advice
from sitemapkit.coverage.results import CoverageResult, Driver, ReasonTerm, SectionCoverage

Precision = Literal["exact", "about", "at least"]
EXAMPLES = 3


@dataclass
class Pages:
    """Pages gathered from several sections. `sections` has the count of each."""

    count: int = 0
    margin: float = 0
    sections: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)
    with_drivers: list[SectionCoverage] = field(default_factory=list)
    precisions: set[Precision] = field(default_factory=set)

    def add(self, section: SectionCoverage, count: int, examples: Sequence[str] = ()) -> None:
        """Add some of a section's pages."""
        self.count += count
        if precision(section) == "about":
            width = (section.high or 0) - (section.low or 0)
            self.margin = hypot(self.margin, min(width / 2 * section.urls, count))
        self.sections[section.name] += count
        self.examples += examples[: EXAMPLES - len(self.examples)]
        self.with_drivers += [section] if section.splits else []
        self.precisions.add(precision(section))

    @property
    def precision(self) -> Precision:
        """A sum is an estimate if any part of it is."""
        order: tuple[Precision, ...] = ("about", "at least")
        return next((each for each in order if each in self.precisions), "exact")


@dataclass(frozen=True)
class Action:
    """`pages` is by engine. One page may be missing from both, so they are never added up."""

    code: str
    advice: Advice
    pages: dict[str, Pages]

    @property
    def gain(self) -> int:
        """The pages to gain in the engine that has most."""
        return max(each.count for each in self.pages.values())

    @property
    def sections(self) -> Counter[str]:
        """The pages of each section, in the engine that has most."""
        return reduce(or_, (each.sections for each in self.pages.values()))

    @property
    def driver(self) -> tuple[str, str, Driver] | None:
        """The engine, the section and the strongest driver with the most pages to gain."""

        def gain(section: SectionCoverage) -> float:
            weak, rest = section.splits[0].weak, section.splits[0].rest
            return (rest.share - weak.share) * weak.part * section.urls

        found = ((engine, s) for engine, pages in self.pages.items() for s in pages.with_drivers)
        best = max(found, key=lambda each: gain(each[1]), default=None)
        return best and (best[0], best[1].name, best[1].splits[0])


def precision(section: SectionCoverage) -> Precision:
    """Tell how well a section's pages are counted."""
    if section.is_engines_count or section.exact:
        return "exact"
    return "at least" if section.method in ("bounds", "impressions") else "about"


def site_figures(result: CoverageResult) -> SectionCoverage:
    """Return the total, or an export for the whole site where the total has no share."""
    return result.whole_site if result.whole_site and result.total.share is None else result.total


def terms(section: SectionCoverage) -> list[ReasonTerm]:
    """Return a section's reasons one by one, the largest first."""
    found = [term for reason in section.reasons for term in reason.terms if term.pages]
    return sorted(found, key=lambda term: -term.pages)


def site_reasons(result: CoverageResult) -> list[tuple[str, Pages]]:
    """Add up each reason over the sections, the largest first."""
    found: defaultdict[str, Pages] = defaultdict(Pages)
    listed = [(section, term) for section in _explained(result) for term in terms(section)]
    for section, term in sorted(listed, key=lambda pair: -pair[1].pages):
        found[term.code].add(section, term.pages, term.examples)
    return sorted(found.items(), key=lambda pair: -pair[1].count)


def actions(results: Sequence[CoverageResult]) -> list[Action]:
    """Return the work to do, the most pages to gain first.

    Measuring wins no page, so it comes last, unless so much is unknown that a site has no share.
    """
    found: defaultdict[str, dict[str, Pages]] = defaultdict(dict)
    for result in results:
        for code, section, count in _work(result):
            if count > 0:
                found[code].setdefault(result.engine, Pages()).add(section, count)
    listed = [Action(code, ADVICE[code], pages) for code, pages in found.items()]
    last = "measure" if all(site_figures(each).share is not None for each in results) else None
    return sorted(listed, key=lambda each: (each.code == last, -each.gain, each.code))


def _explained(result: CoverageResult) -> Sequence[SectionCoverage]:
    """The whole site's export holds the sections' pages too, so it is one or the other."""
    site = site_figures(result)
    return [site] if site is result.whole_site else result.sections


def _work(result: CoverageResult) -> Iterator[tuple[str, SectionCoverage, int]]:
    for section in _explained(result):
        for term in terms(section):
            yield TERMS[term.code].advice, section, term.pages
        if not section.reasons:
            yield "look-up", section, section.missing or 0
    for section in result.sections:
        if section.share is None:
            unknown = 1 if section.low is None else (section.high or 0) - section.low
            yield "measure", section, round(section.urls * unknown)
