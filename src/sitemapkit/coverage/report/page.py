"""The report as one HTML file that needs no script and no network."""

from collections.abc import Sequence

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.report import wording
from sitemapkit.coverage.results import WEAK_SHARE, CoverageResult, Point
from sitemapkit.output import html as reports

POOR_SHARE = 0.6


def html(
    coverage: CoverageResult,
    health: object = None,
    lang: str = "en",
    agency: str | None = None,
    logo: Address | None = None,
    comment: str | None = None,
) -> str:
    """Render the report. `health` is a result of `check`, for a part of its own."""
    templates = reports.templates()
    templates.filters |= {
        "percent": wording.percent,
        "interval": wording.interval,
        "method": wording.method,
        "dates": wording.dates,
        "pages": wording.pages,
        "change": wording.change,
        "indexed_change": wording.indexed_change,
        "rounded": wording.count,
        "along": "{:.2%}".format,
        "tone": _tone,
        "plotted": _plotted,
    }
    return templates.get_template("coverage.html").render(coverage=coverage, health=health)


def _tone(share: float | None) -> str:
    if share is None:
        return "none"
    return "weak" if share < POOR_SHARE else "fair" if share < WEAK_SHARE else "good"


def _plotted(trend: Sequence[Point]) -> dict[str, str]:
    """Return the points of the line and of its band, in a box of 100 by 100."""
    span = (trend[-1].date - trend[0].date).days

    def points(name: str, order: Sequence[Point]) -> str:
        return " ".join(
            f"{(each.date - trend[0].date).days / span * 100:.1f},"
            f"{100 - getattr(each, name) * 100:.1f}"
            for each in order
        )

    band = f"{points('high', trend)} {points('low', trend[::-1])}"
    return {"line": points("share", trend), "band": band}
