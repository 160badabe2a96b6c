"""Stops a run whose source has probably lost much of the site."""

from collections import Counter
from collections.abc import Sequence

from sitemapkit.build.previous.matching import OldFile
from sitemapkit.core.errors import ShrinkError

FEWEST_URLS = 100
SITE_SHARE = 1 / 4
SECTION_SHARE = 1 / 2


def refuse_shrinking(old: Sequence[OldFile], leaving: Counter[int]) -> None:
    """Raise if too many URLs would leave the tree. `leaving` counts them by old file."""
    sizes: Counter[str | None] = Counter()
    losses: Counter[str | None] = Counter()
    for id, file in enumerate(old):
        sizes[file.section] += file.load.urls
        losses[file.section] += leaving[id]
    hit = [name for name in sizes if name and losses[name] > sizes[name] * SECTION_SHARE]
    if losses.total() < FEWEST_URLS or not (hit or losses.total() > sizes.total() * SITE_SHARE):
        return
    details = "".join(f"\n  {name}: {losses[name]:,} of {sizes[name]:,}" for name in hit)
    raise ShrinkError(
        f"{losses.total():,} of {sizes.total():,} published URLs would leave the sitemaps."
        f"{details}\nNothing was changed. Check that the source is whole; "
        "if these pages are really gone, pass --allow-shrink."
    )
