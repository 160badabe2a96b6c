"""Lays out a trend. Places are in per cent of the plot, so that it fits any width."""

import datetime
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil, floor

from sitemapkit.coverage.results import Point

MOST_DOTS = 14  # more than this would merge into the line
MIDDLE_TICK_LEEWAY = 8  # further from the centre, its label would touch an end's on a phone
NOTE_LABEL_WIDTH = 19  # of the plot on a phone, in per cent


@dataclass(frozen=True)
class Chart:
    """`line`, `band`, `dots` and `marks` are SVG paths in a box of 1000 by 400.

    `levels` has the place and the share of each grid line, `ticks` the points that are labelled
    under the plot, and `labels` the dates of those `marks` that have room for one.
    """

    line: str
    band: str
    dots: str
    marks: str
    levels: list[tuple[int, float]]
    ticks: list[tuple[float, Point]]
    labels: list[tuple[float, datetime.date]]


def chart(
    trend: Sequence[Point], notes: Iterable[datetime.date], most_points: int, ends: tuple[int, int]
) -> Chart | None:
    """Lay out a trend between the `ends` of a scale, and mark each note. One day makes no chart."""
    if not trend or not (days := (trend[-1].date - trend[0].date).days):
        return None
    points = _thinned(trend, most_points)
    bottom, top = ends

    def across(day: datetime.date) -> float:
        return round((day - trend[0].date).days / days * 100, 1)

    def places(shares: Iterable[float]) -> list[str]:
        return [
            f"{across(point.date) * 10:.0f} {(top - share * 100) / (top - bottom) * 400:.0f}"
            for point, share in zip(points, shares, strict=True)
        ]

    line = places(point.share for point in points)
    edge = places(p.high for p in points) + places(p.low for p in points)[::-1]
    marked = sorted({day for day in notes if trend[0].date <= day <= trend[-1].date})
    labels: list[tuple[float, datetime.date]] = []
    for day in reversed(marked):
        if not labels or labels[-1][0] - across(day) >= NOTE_LABEL_WIDTH:
            labels.append((across(day), day))
    middle = min(points, key=lambda point: abs(across(point.date) - 50))
    ticks = [
        points[0],
        *[middle] * (abs(across(middle.date) - 50) < MIDDLE_TICK_LEEWAY),
        points[-1],
    ]
    return Chart(
        line="M" + " ".join(line),
        band=f"M{' '.join(edge)}z" if any(p.high > p.low for p in points) else "",
        dots="".join(f"M{place}h0" for place in line) if len(points) <= MOST_DOTS else "",
        marks="".join(f"M{across(day) * 10:.0f} 0v400" for day in marked),
        levels=[(0, top / 100), (50, (top + bottom) / 200), (100, bottom / 100)],
        ticks=[(across(point.date), point) for point in ticks],
        labels=labels,
    )


def _thinned(trend: Sequence[Point], most: int) -> Sequence[Point]:
    """Keep both ends, and the lowest and highest point of each stretch: a dip must not vanish."""
    if len(trend) <= most:
        return trend
    size = ceil(len(trend) / (most // 2 - 1))
    kept = {0, len(trend) - 1}
    for start in range(0, len(trend), size):
        stretch = sorted(range(start, len(trend))[:size], key=lambda place: trend[place].share)
        kept |= {stretch[0], stretch[-1]}
    return [trend[place] for place in sorted(kept)]


def scale(points: Sequence[Point]) -> tuple[int, int]:
    """Return round ends in per cent, at least 20 apart, so that noise does not look like news."""
    bottom = min(floor(min((point.low for point in points), default=0) * 10) * 10, 80)
    top = min(ceil(max((point.high for point in points), default=1) * 10) * 10, 100)
    return max(bottom, 0), max(top, bottom + 20)
