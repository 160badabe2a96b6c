"""An interval for the effect of a fix that holds however often it is looked at.

Each pair gives +1 (only the fixed page is indexed), -1 (only the other) or 0. With no effect,
+1 and -1 are equally likely, whatever the site's share does meanwhile. Robbins's normal mixture
then bounds their sum for all time, with the number of unequal pairs as its variance.

A fix does nothing until the page is crawled again, so early pairs dilute the effect. The sum is
therefore kept for several windows, each from a set day until now, which share the 5 % of error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log, sqrt
from statistics import NormalDist
from typing import Literal

ERROR = 0.05
USUAL_LAG = 10
# Days after going live on which a window opens, and each window's part of the error.
WINDOWS = {0: 0.04, 3: 0.26, 7: 0.16, USUAL_LAG: 0.36, 14: 0.04, 21: 0.04, 28: 0.03}
WINDOWS |= {42: 0.02, 56: 0.02, 84: 0.01, 120: 0.01, 180: 0.01}
POWER = 0.85

Verdict = Literal["worked", "harmed", "undecided"]


@dataclass(frozen=True)
class Window:
    """The pairs answered from day `start` on, each once, out of the experiment's `size` pairs."""

    start: int
    size: int
    pairs: int
    wins: int
    losses: int

    @property
    def effect(self) -> float:
        """The share indexed among fixed pages, less that in the holdout."""
        return (self.wins - self.losses) / self.pairs

    @property
    def margin(self) -> float:
        """Half the width of the interval."""
        return _bound(self.wins + self.losses, self.start, self.size) / self.pairs

    @property
    def verdict(self) -> Verdict:
        """What this window alone shows."""
        if abs(self.effect) <= self.margin:
            return "undecided"
        return "worked" if self.effect > 0 else "harmed"


def best_window(windows: Sequence[Window]) -> Window | None:
    """Choose the window to report. All intervals hold together, so any choice is valid."""
    windows = [each for each in windows if each.pairs]
    windows = [each for each in windows if each.verdict != "undecided"] or windows
    windows = [each for each in windows if each.start >= USUAL_LAG] or windows
    # A later window is less diluted, and is worth up to half of the pairs.
    most = max((each.pairs for each in windows), default=0)
    large = (each for each in windows if 2 * each.pairs >= most)
    return max(large, key=lambda each: each.start, default=None)


def detectable(size: int, daily_calls: int, day: int, share: float = 0.5) -> float | None:
    """Return the least gain that is found by that day after going live, 85 times in 100.

    `size` is the number of pairs, and `share` is indexed now. The fix is taken to do nothing
    for ten days. None means that even indexing every page would not be enough.
    """
    pairs = min(size, daily_calls // 2 * (day - USUAL_LAG + 1))
    if pairs <= 0:
        return None
    for thousandths in range(1, round((1 - share) * 1000) + 1):
        gain = thousandths / 1000
        unequal = pairs * (share * (1 - share - gain) + (1 - share) * (share + gain))
        spread = sqrt(max(unequal - pairs * gain**2, 0))
        if pairs * gain - _bound(unequal, USUAL_LAG, size) >= NormalDist().inv_cdf(POWER) * spread:
            return gain
    return None


def _bound(variance: float, start: int, size: int) -> float:
    # The bound is tightest at a variance of some ten times `prior`. It must not depend on answers.
    prior = min(max(size / 20, 2), 100)
    error = ERROR * WINDOWS[start]
    return sqrt((variance + prior) * log((variance + prior) / (prior * error**2)))
