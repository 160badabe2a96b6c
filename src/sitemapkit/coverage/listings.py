"""Which sitemaps hold which sections. Search Console filters by sitemap, so this ties the two."""

from collections import Counter, defaultdict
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


def sizes(listings: Iterable[Listing]) -> dict[str, int]:
    """Return each section's number of URLs, the largest first."""
    found: Counter[str] = Counter()
    for listing in listings:
        found.update(() if listing.is_index else listing.urls)
    return {name: found[name] for name in sorted(found, key=lambda name: (-found[name], name))}


def covers(candidates: Iterable[Listing]) -> defaultdict[str, list[Listing]]:
    """Return for each section the fewest listings that hold nothing else, and no file twice."""
    chosen: defaultdict[str, list[Listing]] = defaultdict(list)
    taken: set[int] = set()
    own = (each for each in candidates if len(each.urls) == 1)
    for listing in sorted(own, key=lambda each: (-len(each.files), not each.is_index)):
        if taken.isdisjoint(listing.files):
            chosen[next(iter(listing.urls))].append(listing)
            taken |= listing.files
    return chosen


def held(listings: Iterable[Listing]) -> int:
    """Return how many URLs a section's cover holds."""
    return sum(each.urls.total() for each in listings)


def top_url(listings: Iterable[Listing]) -> str:
    """Return the address of the tree's first top file."""
    return str(next(each.url for each in listings if each.is_root))
