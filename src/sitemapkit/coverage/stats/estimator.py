"""A share and its 95 % interval, from strata of which only a part is known."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import hypot, sqrt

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
    them out to `low` and `high`.
    """

    size: float
    share: float | None
    least: float
    most: float
    low: float
    high: float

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

    def resized(self, size: int) -> "Estimate":
        """Widen it for a list that has grown or shrunk, whichever pages were added or removed."""
        ratio = self.size / size

        def lowest(share: float) -> float:
            return max(min(share * ratio, 1 - (1 - share) * ratio), 0)

        least, most = lowest(self.least), 1 - lowest(1 - self.most)
        return Estimate(size, self.share, least, most, lowest(self.low), 1 - lowest(1 - self.high))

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
    return Estimate(size, tally.yes / answered, tally.yes / drawn, 1 - tally.no / drawn, low, high)


def combine(parts: Iterable[Estimate]) -> Estimate:
    """Weigh independent parts by size. What is unknown adds up; sampling errors partly cancel.

    This is the method of variance estimates recovery (MOVER).
    """
    parts = list(parts)
    size = sum(part.size for part in parts)
    least = sum(part.size * part.least for part in parts) / size
    most = sum(part.size * part.most for part in parts) / size
    below = hypot(*(part.size * (part.least - part.low) for part in parts)) / size
    above = hypot(*(part.size * (part.high - part.most) for part in parts)) / size
    known = [(part.size, part.share) for part in parts if part.share is not None]
    share = sum(n * p for n, p in known) / sum(n for n, _ in known) if known else None
    return Estimate(size, share, least, most, max(least - below, 0), min(most + above, 1))


def total_of(sections: Sequence[Estimate], urls: int) -> Estimate:
    """Estimate all `urls`. Those outside the sections may be of either kind."""
    rest = urls - sum(each.size for each in sections)
    total = combine([*sections, *([Estimate(rest, None, 0, 1, 0, 1)] if rest >= 1 else [])])
    unknown = rest + sum(
        each.size * (each.most - each.least) for each in sections if each.share is None
    )
    measured = sum(each.size for each in sections if each.share is not None)
    if total.share is None or unknown > MOST_UNKNOWN_IN_COUNT * urls or measured < urls / 2:
        return replace(total, size=urls, share=None)
    return replace(total, size=urls, share=min(max(total.share, total.least), total.most))


def wilson_low(share: float, count: float, narrowing: float = 1) -> float:
    """Return the lower end of Wilson's interval with a continuity correction."""
    share -= 0.5 / count
    if share <= 0:
        return 0
    pull = Z * Z * narrowing / count
    return (share + pull / 2 - sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull)


def _lowest(hits: float, drawn: float, size: float) -> float:
    # The URLs that were seen are certain, which matters once most of a stratum is drawn.
    finite = (size - drawn) / max(size - 1, 1)
    return max(wilson_low(hits / drawn, drawn, finite), hits / size)
