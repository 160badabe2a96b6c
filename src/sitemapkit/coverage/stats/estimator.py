"""A share and its 95 % interval, from strata of which only a part is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import hypot, sqrt

Z = 1.959964


@dataclass(frozen=True)
class Tally:
    """A random sample of `size` URLs. The `unknown` ones were drawn but have no answer."""

    size: int
    yes: int
    no: int
    unknown: int = 0


@dataclass(frozen=True)
class Estimate:
    """A share of `size` URLs.

    `least` and `most` are the share if every unknown URL went one way. Sampling error carries
    them out to `low` and `high`.
    """

    size: int
    share: float | None
    least: float
    most: float
    low: float
    high: float

    @classmethod
    def exact(cls, size: int, share: float) -> "Estimate":
        """Describe a share that was counted."""
        return cls(size, share, share, share, share, share)


def estimate(tally: Tally) -> Estimate:
    """Estimate one stratum."""
    size, answered = tally.size, tally.yes + tally.no
    if not answered:
        return Estimate(size, None, 0, 1, 0, 1)
    drawn = answered + tally.unknown
    low, high = _lowest(tally.yes, drawn, size), 1 - _lowest(tally.no, drawn, size)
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


def wilson_low(share: float, count: float, narrowing: float = 1) -> float:
    """Return the lower end of Wilson's interval with a continuity correction."""
    share -= 0.5 / count
    if share <= 0:
        return 0
    pull = Z * Z * narrowing / count
    return (share + pull / 2 - sqrt(pull * (share * (1 - share) + pull / 4))) / (1 + pull)


def _lowest(hits: int, drawn: int, size: int) -> float:
    # The URLs that were seen are certain, which matters once most of a stratum is drawn.
    finite = (size - drawn) / max(size - 1, 1)
    return max(wilson_low(hits / drawn, drawn, finite), hits / size)
