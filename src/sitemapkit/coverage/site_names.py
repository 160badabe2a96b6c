"""Telling a store's sites apart, for the commands that read no tree."""

from collections.abc import Iterable

from sitemapkit.coverage.engines.google import properties


def given_site(site: str) -> str:
    """Return a property, given one or a bare host."""
    is_bare = ":" not in site and "/" not in site and "." in site
    return properties.checked(properties.DOMAIN + site.strip() if is_bare else site)


def overlap(site: str, other: str) -> bool:
    """Tell whether one of two properties or addresses holds the other."""
    return site == other or properties.covers(site, other) or properties.covers(other, site)


def distinct(sites: Iterable[str]) -> list[str]:
    """Leave out each property that only holds another of them."""
    sites = set(sites)
    return sorted(a for a in sites if not any(properties.covers(a, b) for b in sites - {a}))
