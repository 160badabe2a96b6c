"""Whether a share changed between two dates, and whether chance or the list explains it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import hypot, sqrt
from statistics import NormalDist
from typing import NamedTuple

from sitemapkit.coverage.results import Verdict
from sitemapkit.coverage.stats.estimator import Z

PERIOD_DAYS = 28
SIZE_MOVE = 0.05
ENOUGH_PAIRS = 100  # to tell a change of the URLs that stayed from one of the list
# Of unchanged sites whose report is read every day, this part at most has a false alarm.
FALSE_ALARMS = 0.05
DAILY_LOOKS = 90


class Moves(NamedTuple):
    """Counts of URLs by their status at two dates, each with a weight at either date.

    The first four have a status at both. Leavers have one only at the first date, and entrants
    only at the second.
    """

    stayed_in: int = 0
    stayed_out: int = 0
    gained: int = 0
    lost: int = 0
    leavers_in: int = 0
    leavers_out: int = 0
    entrants_in: int = 0
    entrants_out: int = 0
    weight_before: float = 1
    weight_after: float = 1

    @classmethod
    def between(cls, yes: set[int], no: set[int], now_yes: set[int], now_no: set[int]) -> "Moves":
        """Count the moves between two pairs of sets of keys."""
        stayed_in, stayed_out = len(yes & now_yes), len(no & now_no)
        gained, lost = len(no & now_yes), len(yes & now_no)
        leavers = (len(yes) - stayed_in - lost, len(no) - stayed_out - gained)
        entrants = (len(now_yes) - stayed_in - gained, len(now_no) - stayed_out - lost)
        return cls(stayed_in, stayed_out, gained, lost, *leavers, *entrants)


# The statuses before and after, in the order of the fields of Moves.
STATUSES = (
    *((True, True), (False, False), (False, True), (True, False)),
    *((True, None), (False, None), (None, True), (None, False)),
)


@dataclass(frozen=True)
class Difference:
    """A share at two dates, with the standard error of its shift.

    `paired_shift` is the shift among the `pairs`: the URLs that have a status at both dates.
    `alarm` is 1 or -1 if a real rise or fall was found between the dates. `unknown_error` is the
    part of the error that is due to calls that failed.
    """

    before: float
    after: float
    error: float
    urls_before: float
    urls_after: float
    pairs: int = 0
    paired_shift: float = 0
    alarm: int = 0
    unknown_error: float = 0

    @property
    def shift(self) -> float:
        """By how much the share moved."""
        return self.after - self.before

    @property
    def indexed_shift(self) -> float:
        """By how much the number of indexed pages moved."""
        return self.after * self.urls_after - self.before * self.urls_before

    @property
    def has_size_moved(self) -> bool:
        """Tell whether the list grew or shrank enough to move the share by itself."""
        return abs(self.urls_after - self.urls_before) > SIZE_MOVE * self.urls_before

    def with_unknown(self, part: float) -> "Difference":
        """Allow for a part of the sample that got no answer, and may differ from the rest."""
        return replace(self, error=hypot(self.error, part / 2), unknown_error=part / 2)

    def exceeds(self, errors: float) -> bool:
        """Tell whether the shift is larger than this many standard errors."""
        return abs(self.shift) > errors * self.error + 1e-12

    def verdict(self, sections: int) -> Verdict:
        """Return `rise`, `fall`, `pruned`, `grown` or `none`, in a report of so many sections."""
        if not self.exceeds(Z):
            return "none"
        has_alarm = self.alarm * self.shift > 0
        # With few pairs, an alarm is the only sign of a real change on a list that also grew.
        may_be_the_list = not has_alarm or self.pairs >= ENOUGH_PAIRS
        if may_be_the_list and self.has_size_moved and self.is_due_to_size():
            return "pruned" if self.shift > 0 else "grown"
        if not has_alarm and (not self.exceeds(threshold(sections + 1)) or self.is_due_to_size()):
            return "none"
        return "rise" if self.shift > 0 else "fall"

    def is_due_to_size(self) -> bool:
        """Tell whether most of the shift is only unindexed URLs taken out of the list, or added.

        Then neither the count of indexed pages nor the URLs that stayed move by half as much.
        """
        by_count = self.indexed_shift / self.urls_after
        # URLs that stay also gain just by ageing, so they cannot make a rise with few pages gained.
        if self.has_size_moved and self.shift > 0 and by_count < self.shift / 4:
            return True
        return all(part / self.shift < 0.5 for part in (by_count, self.paired_shift))


@cache
def threshold(tests_a_day: int) -> float:
    """Return how many standard errors a shift must exceed, by Bonferroni's rule.

    Half of the false alarms are allowed to the daily alarm, and half to the period's change.
    """
    return -NormalDist().inv_cdf(FALSE_ALARMS / 2 / (DAILY_LOOKS * tests_a_day) / 2)


def compare(cells: Sequence[Moves], urls_before: float, urls_after: float) -> Difference | None:
    """Compare two cross-sections. A URL that is in both adds error only if its status moved."""
    rows = [
        (count, before, after, cell.weight_before, cell.weight_after)
        for cell in cells
        for count, (before, after) in zip(cell, STATUSES, strict=False)
        if count
    ]
    total_before = sum(n * weight for n, before, _, weight, _ in rows if before is not None)
    total_after = sum(n * weight for n, _, after, _, weight in rows if after is not None)
    if not (total_before and total_after):
        return None
    share_before = sum(n * weight for n, before, _, weight, _ in rows if before) / total_before
    share_after = sum(n * weight for n, _, after, _, weight in rows if after) / total_after
    share = (share_before * total_before + share_after * total_after) / (total_before + total_after)

    # The variance if nothing changed. Unpaired URLs are counted in two ways and the larger is
    # used, since each way is too small in one tail when the share is near 0 or 1.
    paired = observed = expected = 0.0
    for count, before, after, weight_before, weight_after in rows:
        a = 0 if before is None else weight_before / total_before
        b = 0 if after is None else weight_after / total_after
        squared = count * (b * ((after or 0) - share) - a * ((before or 0) - share)) ** 2
        if a and b:
            paired += squared
        else:
            observed += squared
            expected += count * (a + b) ** 2 * share * (1 - share)
    # With no move among n URLs, one in n could still have moved.
    least = 1 / sum(count for count, *_ in rows) ** 2
    error = sqrt(max(paired + max(observed, expected), least))

    pairs = sum(sum(cell[:4]) for cell in cells)
    moved = sum((cell.gained - cell.lost) * cell.weight_after for cell in cells)
    paired_shift = moved / sum(sum(cell[:4]) * cell.weight_after for cell in cells) if pairs else 0
    return Difference(
        share_before, share_after, error, urls_before, urls_after, pairs, paired_shift
    )


def add_up(parts: Sequence[Difference], sections: int) -> Difference:
    """Join the differences of sections into that of their total."""
    urls_before = sum(part.urls_before for part in parts)
    urls_after = sum(part.urls_after for part in parts)
    # Sampling errors partly cancel, but calls may fail in the same way in every section.
    chance = sum((part.error**2 - part.unknown_error**2) * part.urls_after**2 for part in parts)
    unknown = sum(part.unknown_error * part.urls_after for part in parts)
    # The URLs that stay in a steady section gain by ageing, which says nothing of the total.
    paired = sum(
        part.paired_shift * part.urls_after
        for part in parts
        if part.paired_shift < 0 or part.verdict(sections) == "rise"
    )
    total = Difference(
        before=sum(part.before * part.urls_before for part in parts) / urls_before,
        after=sum(part.after * part.urls_after for part in parts) / urls_after,
        error=sqrt(chance + unknown**2) / urls_after,
        urls_before=urls_before,
        urls_after=urls_after,
        pairs=sum(part.pairs for part in parts),
        paired_shift=paired / urls_after,
    )
    # Sections whose change is real make the total's real, if they account for most of it.
    real = [part for part in parts if part.verdict(sections) in ("rise", "fall")]
    explained = sum(part.shift * part.urls_after for part in real) / urls_after
    if total.shift and explained / total.shift >= 0.5:
        return replace(total, alarm=1 if total.shift > 0 else -1)
    return total
