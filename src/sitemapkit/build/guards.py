"""Stops a run whose source has probably lost much of the site."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Self

from sitemapkit.build.plan.placement import Plan
from sitemapkit.build.previous.matching import Matches, OldFile
from sitemapkit.core.errors import ShrinkError
from sitemapkit.core.findings import Finding

FEWEST_URLS = 10  # a smaller site or section is not guarded
LARGE_LOSS = 100
SITE_SHARE = 1 / 4
SLOW_LOSS_DAYS = 14

Sizes = Mapping[date, int]
"""How many URLs the site had before it shrank on each recent day."""


@dataclass(frozen=True)
class Losses:
    """URLs by section, without the sections that may be empty. `lost` are those that leave
    although the user did not name them, and `named` those that the user did.
    """

    before: Counter[str]
    after: Counter[str]
    lost: Counter[str]
    news: Counter[str]
    added: int
    named: int
    exempt_urls: int

    @classmethod
    def of(
        cls, old: Sequence[OldFile], matches: Matches, plan: Plan, may_be_empty: Collection[str]
    ) -> Self:
        """Compare the old files with the plan."""
        before, lost, news = (Counter[str]() for _ in range(3))
        named = 0
        for id, file in enumerate(old):
            if (section := file.section or "") not in may_be_empty:
                before[section] += file.load.urls
                news[section] += file.load.news
                lost[section] += matches.unexplained[id]
                named += matches.removed[id] - matches.unexplained[id]
        after = Counter({name: n for name, n in plan.sizes().items() if name not in may_be_empty})
        added = sum(plan.changes[section]["added"] for section in after)
        return cls(before, after, lost, news, added, named, plan.sizes().total() - after.total())

    @property
    def net(self) -> int:
        """By how many URLs the site shrinks, apart from the named ones."""
        return self.lost.total() - self.added


def recent_sizes(stored: Sizes, losses: Losses, today: date) -> Sizes:
    """Return the sizes to store with the new tree: the recent ones that are above its own."""
    if not (losses.net or losses.named):  # a run that changes nothing must write nothing
        return stored
    size, first = losses.after.total(), today - timedelta(SLOW_LOSS_DAYS)
    sizes = {day: count - losses.named for day, count in stored.items() if day >= first}
    sizes[today] = max(sizes.get(today, 0), size + losses.net)
    return {day: count for day, count in sizes.items() if count > size}


def refuse_shrinking(
    losses: Losses, sizes: Sizes, empty_sources: Sequence[str], findings: Sequence[Finding]
) -> None:
    """Raise if too many URLs would leave the tree."""
    lost, before, after = losses.lost.total(), losses.before.total(), losses.after.total()
    if not lost:
        return
    counts = {"published": before, "removed": lost, "remaining": after}
    hit = [name for name in losses.before if name and _is_section_hit(losses, name)]
    details = [f"{name}: {losses.lost[name]:,} of {losses.before[name]:,}" for name in hit]
    details += [
        f"{source} gave no rows. If that is normal, set may-be-empty for it."
        for source in empty_sources
    ]
    if not after and not losses.exempt_urls:
        details.append("No URL would be left.")
    peak_day = max(sizes, key=sizes.__getitem__, default=None)
    if peak_day and losses.net > 0 and sizes[peak_day] >= max(2 * after, FEWEST_URLS):
        counts["recent_peak"] = sizes[peak_day]
        details.append(f"The site had {sizes[peak_day]:,} URLs on {peak_day}; {after:,} are left.")
    is_halved = before >= FEWEST_URLS and 2 * lost >= before
    if details or is_halved or (lost >= LARGE_LOSS and lost > before * SITE_SHARE):
        summary = f"{lost:,} of {before:,} published URLs would leave the sitemaps."
        raise ShrinkError(
            "\n  ".join([summary, *details])
            + "\nNothing was changed. Check that the source is whole; "
            "if these pages are really gone, pass --allow-shrink.",
            findings,
            counts=counts,
        )


def _is_section_hit(losses: Losses, name: str) -> bool:
    before, after, lost = losses.before[name], losses.after[name], losses.lost[name]
    if before < FEWEST_URLS or 2 * lost <= before:
        return False
    if 2 * losses.news[name] > before:  # most news is replaced every day, and less on holidays
        return not after
    is_halved = 2 * after < before and losses.lost.total() >= LARGE_LOSS
    return 10 * after < before or is_halved or (lost == before and lost >= LARGE_LOSS)
