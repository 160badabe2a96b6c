"""A result's figures in a client's words. The templates call these as `say`."""

from collections.abc import Sequence

from sitemapkit.coverage import headline
from sitemapkit.coverage.engines import ENGINES
from sitemapkit.coverage.reasons import TERMS
from sitemapkit.coverage.report import actions, remarks
from sitemapkit.coverage.report.language import Language
from sitemapkit.coverage.report.messages import N_, Plural
from sitemapkit.coverage.report.wording import points, whole_ends
from sitemapkit.coverage.results import Change, Driver, Part, Point, Remark, SectionCoverage
from sitemapkit.coverage.survey import NO_LANGUAGE

SECTIONS_NAMED = 3
PAGES = Plural("%(count)s page", "%(count)s pages")
_PAGES_BY_PRECISION = {
    "exact": PAGES,
    "about": Plural("about %(count)s page", "about %(count)s pages"),
    "at least": Plural("at least %(count)s page", "at least %(count)s pages"),
}
_POINTS = Plural("%(count)s point", "%(count)s points")
_ENGINE_TITLES = {"yandex": N_("Yandex")}
MAIN_LANGUAGE = N_("main language")
_PART_NAMES = {
    NO_LANGUAGE: MAIN_LANGUAGE,
    "no lastmod": N_("no date given"),
    "under a month": N_("under a month"),
    "1 to 12 months": N_("1 to 12 months"),
    "over a year": N_("over a year"),
}


class Figures:
    """Words figures in one language, with no more digits than their evidence supports."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.text = language.text

    def engine(self, name: str) -> str:
        """Name a search engine."""
        return self.text(_ENGINE_TITLES.get(name, ENGINES[name].title))

    def term(self, code: str) -> str:
        """Name a reason as the engine does."""
        return self.text(TERMS[code].title)

    def interval(self, low: float | None, high: float | None) -> str:
        """Word an interval, or nothing if it has no width."""
        if low is None or high is None or high - low < 1e-9:
            return ""
        return self.language.percent_range(*whole_ends(low, high))

    def pages(self, count: int, precision: actions.Precision = "exact") -> str:
        """Word a number of pages."""
        return self.text(_PAGES_BY_PRECISION[precision], count=count)

    def pages_of(self, section: SectionCoverage, count: int) -> str:
        """Word a number of a section's pages."""
        return self.pages(headline.rounded(section, count), actions.precision(section))

    def gathered(self, pages: actions.Pages) -> str:
        """Word a sum over sections."""
        return self.pages(headline.to_margin(pages.count, pages.margin), pages.precision)

    def where(self, pages: actions.Pages | actions.Action) -> str:
        """Name the sections that have most of some pages."""
        return self.names([name for name, _ in pages.sections.most_common()])

    def names(self, names: Sequence[str]) -> str:
        """Name the first few sections, and count the others."""
        if (more := len(names) - SECTIONS_NAMED) <= 1:
            return ", ".join(names)
        rest = self.text(N_("and %(count)s more"), count=more)
        return f"{', '.join(names[:SECTIONS_NAMED])} {rest}"

    def indexed(self, section: SectionCoverage) -> str:
        """Word the count of indexed pages as a bare figure, or as a range."""
        number = self.language.number
        if section.indexed is not None:
            count = headline.rounded(section, section.indexed)
            return ("≈\N{NO-BREAK SPACE}" * (actions.precision(section) != "exact")) + number(count)
        low, high = (round((share or 0) * section.urls) for share in (section.low, section.high))
        if actions.precision(section) == "about":
            margin = (high - low) / 10
            low, high = headline.to_margin(low, margin), headline.to_margin(high, margin)
        return f"{number(low)}–{number(min(high, section.urls))}"

    def indexed_on(self, point: Point, is_end: bool) -> str:
        """Word a day's count of indexed pages under a chart, where the middle has little room."""
        count = headline.to_margin(point.indexed, (point.high - point.low) / 2 * point.urls)
        if is_end:
            return self.pages(count)
        return self.language.number(count) if count < 1_000_000 else ""

    def shift(self, shift: float) -> str:
        """Word a change of a share in percentage points."""
        size = points(shift)
        sign = "+" if size > 0 else "−" if size < 0 else ""
        return sign + self.text(_POINTS, count=abs(size))

    def signed_points(self, shift: float) -> str:
        """Word one end of a change's interval, with no unit."""
        return self.language.signed(points(shift))

    def pages_moved(self, section: SectionCoverage, change: Change) -> str:
        """Word the change in indexed pages, or nothing if chance may explain it."""
        if not headline.is_shift_clear(section, change):
            return ""
        count = headline.rounded_shift(section, change)
        about = "≈\N{NO-BREAK SPACE}" if headline.shift_margin(section, change) else ""
        return about + ("+" if count > 0 else "−") + self.pages(abs(count))

    def evidence(self, section: SectionCoverage) -> str:
        """Word what a figure rests on, and from when."""
        mixed = (
            each.values["methods"] for each in section.remarks if each.code == "mixed-evidence"
        )
        said = [self.text(remarks.METHODS[method]) for method in next(mixed, [section.method])]
        if section.method == "sample":
            checked = Plural("%(count)s page checked", "%(count)s pages checked")
            said.append(self.text(checked, count=section.sample))
        if section.imported:
            said.append(self.text(N_("received on %(date)s"), date=section.imported))
        elif section.date:
            days = dict.fromkeys((section.first_date or section.date, section.date))
            said.append(" – ".join(map(self.language.date, days)))
        return ", ".join(said)

    def note(self, remark: Remark) -> str:
        """Word a remark on a section."""
        return remarks.note(remark, self.text, self.language.percent)

    def condition(self, driver: Driver) -> str:
        """Word which pages are on a driver's weak side."""
        return remarks.condition(driver, self.text)

    def part(self, part: Part) -> str:
        """Name a part of a section. Folders and language codes stay as they are."""
        return self.text(_PART_NAMES[part.name]) if part.name in _PART_NAMES else part.name
