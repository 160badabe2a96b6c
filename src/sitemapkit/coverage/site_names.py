"""Naming a store's sites, and telling them apart."""

from collections.abc import Iterable

import ada_url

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


def readable_name(site: str) -> str:
    """Return a property or an address as reports name it: in its own letters, with no scheme."""
    if not properties.is_web(site):
        return site
    url = ada_url.URL(properties.checked(site).replace(properties.DOMAIN, "https://"))
    port = url.port and f":{url.port}"
    return f"{ada_url.idna.decode(url.hostname)}{port}{url.pathname}".rstrip("/")
