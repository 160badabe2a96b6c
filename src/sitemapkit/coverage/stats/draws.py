"""Rotating cross-sections: what each run drew from a section, and which draws an estimate pools.

Keys are hashes, so they are points at random on a circle. Each inspected URL stands for the span
from the key before it up to its own. A draw is a cross-section of the spans that it covers: it
has every URL that the section listed there on that day.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from sitemapkit.coverage.clock import DAY

CIRCLE = 2**64
ARCS = 7
FRESH_DAYS = 30
SIZE_JUMP = 0.1
_FEW_URLS = 10  # a tiny section does not lose its sample whenever a page is added
_WEEK = 6.5 * DAY  # a daily job does not start at the same second every day


class Spans:
    """Parts of the circle, as sorted ranges of keys that include both ends."""

    def __init__(self, ranges: Iterable[tuple[int, int]] = ()) -> None:
        self.ranges: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if self.ranges and first <= self.ranges[-1][1] + 1:
                self.ranges[-1] = (self.ranges[-1][0], max(last, self.ranges[-1][1]))
            else:
                self.ranges.append((first, last))

    @classmethod
    def of(cls, draws: Iterable["Draw"]) -> "Spans":
        """Return all that some draws cover."""
        return cls(chain.from_iterable(draw.spans.ranges for draw in draws))

    def __contains__(self, key: int) -> bool:
        place = bisect_right(self.ranges, (key, CIRCLE))
        return place > 0 and key <= self.ranges[place - 1][1]

    def pick(self, ordered: Sequence[int]) -> list[int]:
        """Return those of the sorted keys that are in the spans."""
        slices = (
            ordered[bisect_right(ordered, first - 1) : bisect_right(ordered, last)]
            for first, last in self.ranges
        )
        return list(chain.from_iterable(slices))

    def rest(self) -> "Spans":
        """Return the other parts of the circle."""
        firsts = [0, *(last + 1 for _, last in self.ranges)]
        lasts = [*(first - 1 for first, _ in self.ranges), CIRCLE - 1]
        return Spans(each for each in zip(firsts, lasts, strict=True) if each[0] <= each[1])


@dataclass
class Draw:
    """One run's sample of one section, which then had `urls` URLs, `seen_urls` with impressions.

    `restart` means that its answers contradict the draws before it, which are no longer pooled.
    `alarm` is 1 or -1 if that was a real rise or fall, and not only a change of the list.
    """

    id: int
    at: float
    arc: int
    section: str
    urls: int
    seen_urls: int = 0
    restart: bool = False
    alarm: int = 0
    spans: Spans = field(default_factory=Spans)
    yes: list[int] = field(default_factory=list)
    no: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    seen: set[int] = field(default_factory=set)

    def fill(self, answers: Iterable[tuple[int, int, int | None, int | None]]) -> None:
        """Take each URL's key, the start of its span, its answer and whether it had impressions."""
        ranges = []
        for key, start, indexed, seen in sorted(answers, key=lambda answer: answer[0]):
            (self.unknown if indexed is None else self.yes if indexed else self.no).append(key)
            ranges += [(start, key)] if start <= key else [(start, CIRCLE - 1), (0, key)]
            if seen:
                self.seen.add(key)
        self.spans = Spans(ranges)

    def within(self, spans: Spans) -> "Draw":
        """Return the draw with only its answers in the spans."""
        yes, no, unknown = map(spans.pick, (self.yes, self.no, self.unknown))
        return replace(self, yes=yes, no=no, unknown=unknown)

    def only(self, keys: set[int]) -> "Draw":
        """Return the draw with only its answers about these keys."""
        lists = (self.yes, self.no, self.unknown)
        yes, no, unknown = (list(filter(keys.__contains__, each)) for each in lists)
        return replace(self, yes=yes, no=no, unknown=unknown)

    @property
    def drawn(self) -> int:
        """The number of its URLs."""
        return len(self.yes) + len(self.no) + len(self.unknown)


class Pool:
    """Draws of one section, the oldest first, of which no two have answers in the same span."""

    def __init__(self, draws: Iterable[Draw]) -> None:
        self.draws = [draw for draw in draws if draw.drawn]

    @classmethod
    def of(cls, draws: Sequence[Draw]) -> "Pool":
        """Pool draws. Where they overlap, the newer one counts."""
        kept: list[Draw] = []
        covered = Spans()
        for draw in reversed(draws):
            kept.append(draw.within(covered.rest()))
            covered = Spans(covered.ranges + draw.spans.ranges)
        return cls(reversed(kept))

    def within(self, spans: Spans) -> "Pool":
        """Return the part of the pool in the spans."""
        return Pool(draw.within(spans) for draw in self.draws)

    def only(self, keys: set[int]) -> "Pool":
        """Return the part of the pool that has these keys."""
        return Pool(draw.only(keys) for draw in self.draws)

    @cached_property
    def yes(self) -> set[int]:
        """The keys of the indexed URLs."""
        return set().union(*(draw.yes for draw in self.draws))

    @cached_property
    def no(self) -> set[int]:
        """The keys of the URLs that are not indexed."""
        return set().union(*(draw.no for draw in self.draws))

    @cached_property
    def unknown(self) -> set[int]:
        """The keys of the URLs that were drawn and got no answer."""
        return set().union(*(draw.unknown for draw in self.draws))

    @cached_property
    def drawn(self) -> int:
        """The number of URLs."""
        return sum(draw.drawn for draw in self.draws)

    @cached_property
    def urls(self) -> float:
        """The section's mean size when they were drawn."""
        return sum(draw.urls * draw.drawn for draw in self.draws) / max(self.drawn, 1)


def latest(draws: Sequence[Draw]) -> list[Draw]:
    """Return the draws that describe a section as it was at the last of them.

    They are the last seven, or a week's if those are more. None is from before a restart, or from
    a list of a very different size.
    """
    kept: list[Draw] = []
    for draw in reversed(draws):
        age = draws[-1].at - draw.at
        is_old = age > FRESH_DAYS * DAY or (len(kept) >= ARCS and age > _WEEK)
        if is_old or (kept and kept[-1].restart) or _differ_in_size(draw, draws[-1]):
            break
        kept.append(draw)
    return kept[::-1]


def earliest(draws: Sequence[Draw]) -> list[Draw]:
    """Return the first week's draws, up to any restart."""
    kept = list(draws[:1])
    for draw in draws[1:]:
        if draw.at - kept[0].at > _WEEK or draw.restart or _differ_in_size(kept[0], draw):
            break
        kept.append(draw)
    return kept


def has_jumped(before: float, after: float) -> bool:
    """Tell whether a list's size changed too much for earlier answers to describe it."""
    return abs(after - before) > SIZE_JUMP * before


def _differ_in_size(earlier: Draw, later: Draw) -> bool:
    return has_jumped(earlier.urls, later.urls) and abs(later.urls - earlier.urls) > _FEW_URLS
