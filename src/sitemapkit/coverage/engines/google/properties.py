"""Search Console's properties: which URLs each covers, and where its reports are."""

from collections.abc import Iterable
from urllib.parse import urlencode

import ada_url

from sitemapkit.core.errors import ConfigError

DOMAIN = "sc-domain:"


def checked(site: str) -> str:
    """Return a property as the API spells it."""
    site = site.strip()
    try:
        if site.lower().startswith(DOMAIN):
            return DOMAIN + host(site)
        if site.lower().startswith(("http://", "https://")):
            return ada_url.URL(site.removesuffix("/") + "/").href
    except ValueError:
        pass
    raise ConfigError(
        f"--site {site!r} is not a property. Write sc-domain:example.com for a domain property, "
        "or https://www.example.com/ for a URL prefix. Left out, it is looked up."
    )


def host(site: str) -> str:
    """Return the host of a property, a URL or a bare name."""
    name = site[len(DOMAIN) :] if site.lower().startswith(DOMAIN) else site
    return ada_url.URL(name if "://" in name else f"https://{name}").hostname


def covers(site: str, url: str) -> bool:
    """Tell whether a URL lies in a property."""
    try:
        parsed = ada_url.URL(url)
    except ValueError:
        return False
    if site.startswith(DOMAIN):
        return f".{parsed.hostname}".endswith(f".{site.removeprefix(DOMAIN)}")
    return parsed.href.startswith(site)


def best(sites: Iterable[str], urls: list[str]) -> str | None:
    """Return the property that covers most of the URLs, and of those the narrowest."""
    ranked = [
        (sum(covers(checked(site), url) for url in urls), len(host(site)), site)
        for site in sites
        if site.startswith((DOMAIN, "http"))
    ]
    count, _, site = max(ranked, default=(0, 0, ""))
    return site if count else None


def report_link(site: str, sitemap: str) -> str:
    """Return the address of the Page indexing report, filtered to a sitemap."""
    query = urlencode({"resource_id": site, "sitemap": sitemap})
    return f"https://search.google.com/search-console/index?{query}"
