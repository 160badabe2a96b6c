"""Which URLs a run inspects. The work here grows with the quota, not with the site."""

from collections.abc import Container, Iterator, Mapping, Sequence
from math import floor
from typing import NamedTuple

from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.stats.draws import ARCS, CIRCLE, Draw, Spans

REFRESH_DAYS = 7
_EARLY = 13 / 14  # a job may start half a day early and still renew last week's answers
_SAME_DAY = DAY / 2
_GOLDEN_RATIO = 0.6180339887498949


class Pick(NamedTuple):
    """A URL to inspect. It stands for the span from `start` up to its key."""

    section: str
    key: int
    start: int


def arc_start(arc: int) -> int:
    """Return the first key of an arc."""
    return arc % ARCS * CIRCLE // ARCS


def next_arc(history: Mapping[str, Sequence[Draw]]) -> int:
    """Return the arc after that of the last run. Arcs count on past seven, around the circle."""
    return max((draws[-1].arc + 1 for draws in history.values() if draws), default=0)


def front_length(draws: Sequence[Draw], now: float, budget: int, refresh_days: float | None) -> int:
    """Return how many of a section's keys `plan` may need: it passes over the recent ones."""
    return budget + 2 * sum(draw.drawn for draw in _recent(draws, now, refresh_days))


def plan(
    sizes: Mapping[str, int],
    fronts: Mapping[str, Sequence[int]],
    history: Mapping[str, Sequence[Draw]],
    now: float,
    budget: int,
    refresh_days: float | None = None,
    free: Container[int] = (),
) -> list[Pick]:
    """Choose a run's URLs, in an order that keeps the sections' shares if the run is cut short.

    `fronts` has each section's keys in order from the start of the next arc. Spans that were
    inspected in the last `refresh_days` are passed over. With None that is a week, but calls
    that would be left over renew them from the next day on. A key in `free` costs no call.
    """
    arc = next_arc(history)
    # Places in each front: those that are due, those that may be renewed early, and the choice.
    due: dict[str, list[int]] = {}
    renewable: dict[str, list[int]] = {}
    wanted: dict[str, list[int]] = {}
    for name, front in fronts.items():
        draws = history.get(name, ())
        recent = Spans.of(_recent(draws, now, refresh_days))
        today = Spans.of(draw for draw in draws if draw.at > now - _SAME_DAY)
        is_due = _outside(recent, front)
        due[name] = [place for place in range(len(front)) if is_due[place]]
        renewable[name] = []
        if refresh_days is None and len(due[name]) < budget:
            places = enumerate(zip(is_due, _outside(today, front), strict=True))
            renewable[name] = [place for place, (first, again) in places if again and not first]
        # A section that is wholly covered still gets a seventh a day, for the daily alarm.
        least = min(len(renewable[name]), -(-sizes[name] // ARCS))
        wanted[name] = (due[name] + renewable[name])[: max(len(due[name]), least)]
    if sum(map(len, wanted.values())) < budget:
        wanted = {name: due[name] + renewable[name] for name in fronts}

    room = {
        name: sum(fronts[name][place] not in free for place in places) if free else len(places)
        for name, places in wanted.items()
    }
    ranked = []
    for name, calls in allocate(sizes, room, budget, arc).items():
        picks = list(_picks(name, fronts[name], wanted[name], calls, arc, free))
        ranked += [((number + 0.5) / len(picks), pick) for number, pick in enumerate(picks)]
    return [pick for _, pick in sorted(ranked, key=lambda each: each[0])]


def allocate(
    sizes: Mapping[str, int], room: Mapping[str, int], budget: int, run: int
) -> dict[str, int]:
    """Give half of the calls to sections equally and half by size, to none more than its `room`.

    Fractions of a call go to other sections in each `run`, so that all get their turn.
    """
    total = sum(sizes.values())
    weights = {
        name: 1 / len(sizes) + size / total for name, size in sizes.items() if room.get(name)
    }
    calls: dict[str, int] = {}
    weight_left = sum(weights.values())
    for name in sorted(weights, key=lambda name: room[name] / weights[name]):
        if room[name] > budget * weights[name] / weight_left + 1e-9:
            break
        calls[name] = room[name]
        budget -= room[name]
        weight_left -= weights[name]
    position = (0.5 + run * _GOLDEN_RATIO) % 1
    for name in sorted(weights.keys() - calls.keys()):
        end = position + budget * weights[name] / weight_left
        calls[name], position = floor(end) - floor(position), end
    return calls


def _recent(draws: Sequence[Draw], now: float, refresh_days: float | None) -> list[Draw]:
    days = REFRESH_DAYS if refresh_days is None else refresh_days
    return [draw for draw in draws if draw.at > now - days * _EARLY * DAY and days]


def _outside(spans: Spans, front: Sequence[int]) -> list[bool]:
    inside = set(spans.pick(sorted(front))) if spans.ranges else set()
    return [key not in inside for key in front]


def _picks(
    name: str, front: Sequence[int], places: list[int], calls: int, arc: int, free: Container[int]
) -> Iterator[Pick]:
    for place in places:
        if not calls:
            return
        start = (front[place - 1] + 1) % CIRCLE if place else arc_start(arc)
        yield Pick(name, front[place], start)
        calls -= front[place] not in free
