"""A share and its 95 % interval, from strata of which only a part is known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import hypot, inf, sqrt

Z = 1.959964
# With more than these parts of the URLs unknown, only the range is given.
MOST_UNKNOWN_IN_SAMPLE = 0.05
MOST_UNKNOWN_IN_COUNT = 0.1


@dataclass(frozen=True)
class Tally:
    """A random sample of `size` URLs. The `unknown` ones were drawn but have no answer.

    Counts are fractions where a weighted sample is given by its effective size.
    """

    size: float
    yes: float
    no: float
    unknown: float = 0


@dataclass(frozen=True)
class Estimate:
    """A share of `size` URLs.

    `least` and `most` are the share if every unknown URL went one way. Sampling error carries
    them out to `low` and `high`. `variance` is the unbiased estimate of the share's variance.
    """

    size: float
    share: float | None
    least: float
    most: float
    low: float
    high: float
    variance: float = 0

    @classmethod
    def counted(cls, size: int, yes: float, no: float) -> "Estimate":
        """Describe statuses that were counted. Any other URL may be of either kind."""
        least, most = yes / size, 1 - no / size
        if yes + no == size:
            return cls(size, least, least, least, least, least)
        is_nearly_full = most - least <= MOST_UNKNOWN_IN_COUNT
        return cls(size, yes / (yes + no) if is_nearly_full else None, least, most, least, most)

    def with_size(self, size: float) -> "Estimate":
        """Apply the same figures to a list of another size."""
        return replace(self, size=size)

    def resized(self, size: int, kept: float = inf) -> "Estimate":
        """Widen it for a list that has changed, whichever pages were added or removed.

        At most `kept` URLs are in both lists.
        """
        gone = self.size - min(self.size, size, kept)

        def lowest(share: float) -> float:
            return max(share * self.size - gone, 0) / size

        least, most = lowest(self.least), 1 - lowest(1 - self.most)
        low, high = lowest(self.low), 1 - lowest(1 - self.high)
        return Estimate(size, self.share, least, most, low, high, self.variance)

    def supported(self) -> "Estimate":
        """Drop a sample's point if the URLs with no answer could put it far off."""
        unknown = self.most - self.least
        sampling_error = self.high - self.low - unknown
        is_supported = unknown <= max(MOST_UNKNOWN_IN_SAMPLE, sampling_error / 4)
        return self if is_supported else replace(self, share=None)


def estimate(tally: Tally) -> Estimate:
    """Estimate one stratum."""
    size, answered = tally.size, tally.yes + tally.no
    if not answered:
        return Estimate(size, None, 0, 1, 0, 1)
    drawn = answered + tally.unknown
    whole = max(size, drawn)
    low, high = _lowest(tally.yes, drawn, whole), 1 - _lowest(tally.no, drawn, whole)
    share = tally.yes / answered
    spread = share * (1 - share) / (answered - 1) if answered >= 2 else 0.25
    variance = spread * (1 - drawn / whole)
    return Estimate(size, share, tally.yes / drawn, 1 - tally.no / drawn, low, high, variance)


def combine(parts: Iterable[Estimate]) -> Estimate:
    """Weigh independent parts by size. What is unknown adds up; sampling errors partly cancel."""
    parts = list(parts)
    size = sum(part.size for part in parts)
    least = sum(part.size * part.least for part in parts) / size
    most = sum(part.size * part.most for part in parts) / size
    variance = sum(part.size**2 * part.variance for part in parts) / size**2
    sides = [
        (part.size / size * (part.least - part.low), part.size / size * (part.high - part.most))
        for part in parts
        if (part.low, part.high) != (part.least, part.most)
    ]
    below, above = _joined_margins(sides, variance)
    low, high = max(least - below, 0), min(most + above, 1)
    return Estimate(size, _mean_share(parts), least, most, low, high, variance)


def total_of(sections: Sequence[Estimate], urls: int) -> Estimate:
    """Estimate all `urls`. Those outside the sections may be of either kind."""
    rest = urls - sum(each.size for each in sections)
    parts = [*sections, *([Estimate(rest, None, 0, 1, 0, 1)] if rest >= 1 else [])]
    total = replace(combine(parts), size=urls)
    unknown = sum(each.size * (each.most - each.least) for each in parts if each.share is None)
    measured = sum(each.size for each in parts if each.share is not None)
    if total.share is None or unknown > MOST_UNKNOWN_IN_COUNT * urls or measured < urls / 2:
        return replace(total, share=None)
    # A part with no share is taken to be like the others, as far as its own range allows.
    usual = total.share
    share = sum(
        each.size * (min(max(usual, each.least), each.most) if each.share is None else each.share)
        for each in parts
    )
    return replace(total, share=min(max(share / urls, total.least), total.most))


def wilson_low(share: float, count: float, narrowing: float = 1) -> float:
    """Return the lower end of Wilson's interval with a continuity correction."""
    share -= 0.5 / count
    if share <= 0:
        return 0
    pull = Z * Z * narrowing / count
    return (share + pull / 2 - sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull)


def _mean_share(parts: Sequence[Estimate]) -> float | None:
    known = [(part.size, part.share) for part in parts if part.share is not None]
    return sum(n * p for n, p in known) / sum(n for n, _ in known) if known else None


def _joined_margins(sides: Sequence[tuple[float, float]], variance: float) -> tuple[float, float]:
    """Return how far a sum's interval reaches below and above, given that of each term.

    A small sample's interval leans toward 50%. The lean fades in a sum, as skewness does, so
    adding each side by itself would leave one far too short.
    """
    if len(sides) < 2:
        return sides[0] if sides else (0, 0)
    halves = [((below + above) / 2, (below - above) / 2) for below, above in sides]
    margin = hypot(*(half for half, _ in halves))
    lean = sum(half**2 * lean for half, lean in halves) / margin**2
    # The intervals of samples of two or three are cut off at 0 and 1, and understate the variance.
    margin = max(margin, Z * sqrt(variance))
    return margin + lean, margin - lean


def _lowest(hits: float, drawn: float, size: float) -> float:
    # The URLs that were seen are certain, which matters once most of a stratum is drawn.
    finite = (size - drawn) / max(size - 1, 1)
    return max(wilson_low(hits / drawn, drawn, finite), hits / size)
