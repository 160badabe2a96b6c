"""Which sitemaps hold which sections. Search Console filters by sitemap, so this ties the two."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(eq=False)
class Listing:
    """A sitemap or an index. `files` numbers the files of URLs that it is or leads to."""

    name: str
    url: str | None
    is_index: bool
    is_root: bool = False
    files: set[int] = field(default_factory=set)
    urls: Counter[str] = field(default_factory=Counter)


def cover(section: str, candidates: Iterable[Listing]) -> list[Listing]:
    """Return the fewest listings that hold nothing but the section, and no file twice."""
    chosen: list[Listing] = []
    taken: set[int] = set()
    own = (each for each in candidates if set(each.urls) == {section})
    for listing in sorted(own, key=lambda each: (-len(each.files), not each.is_index)):
        if taken.isdisjoint(listing.files):
            chosen.append(listing)
            taken |= listing.files
    return chosen


def is_whole(section: str, chosen: Iterable[Listing], everything: Iterable[Listing]) -> bool:
    """Tell whether the chosen listings hold every URL of the section."""
    total = sum(each.urls[section] for each in everything if not each.is_index)
    return sum(each.urls[section] for each in chosen) == total
