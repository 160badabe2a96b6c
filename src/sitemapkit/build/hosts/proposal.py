"""Tells from a source's URLs whether it is one site or many."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.addresses import NOWHERE

_FEWEST_URLS = 10
_SHARE_OF_LARGEST = 1 / 4
_FEWEST_SUBDOMAINS = 5


def count_origins(urls: pl.Series) -> Counter[str]:
    """Count a batch's full URLs by their scheme and host."""
    given = urls.str.strip_chars().str.extract(r"(?i)^https?://[^/?#@\s]+", 0).drop_nulls()
    counts = given.alias("origin").value_counts()
    found: Counter[str] = Counter()
    origins = urltext.repair(counts["origin"], NOWHERE)
    for origin, count in zip(origins, counts["count"], strict=True):
        if origin not in (None, NOWHERE):
            found[origin.removesuffix("/")] += count
    return found


def sites_among(origins: Counter[str]) -> list[str]:
    """Return the origins that look like sites, the largest first.

    A few stray rows are no site, and nor is a site's twin with another scheme or a www.
    """
    sites: dict[str, str] = {}
    ranked = sorted(origins, key=lambda origin: (-origins[origin], origin))
    for origin in ranked:
        scheme, _, host = origin.partition("//")
        enough = min(_FEWEST_URLS, origins[ranked[0]] * _SHARE_OF_LARGEST)
        is_stray = origins[origin] < enough or (origins[origin] == 1 < origins[ranked[0]])
        if ranked[0].startswith(scheme) and not is_stray:
            sites.setdefault(host.removeprefix("www."), origin)
    return list(sites.values())


def patterns_for(origins: Iterable[str]) -> list[str]:
    """Return `--host` values. A domain with many subdomains gets a `*.`, which takes new ones."""
    hosts = [origin.partition("//")[2] for origin in origins]
    parents = Counter(host.partition(".")[2] for host in hosts)

    def pattern(host: str) -> str:
        parent = host.partition(".")[2]
        # Neither com nor co.uk is anyone's domain.
        is_domain = "." in parent and (parent in hosts or len(parent.partition(".")[0]) > 3)
        is_plain = ":" not in host and not host[-1].isdigit()
        return (
            f"*.{parent}"
            if is_domain and is_plain and parents[parent] >= _FEWEST_SUBDOMAINS
            else host
        )

    return sorted(set(map(pattern, hosts)))
