"""Search Console's properties: which URLs each covers, and where its reports are."""

import re
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlencode

import ada_url

from sitemapkit.core.errors import ConfigError

DOMAIN = "sc-domain:"
# Google puts these around the name of a right-to-left host.
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_CAN_SUBMIT = ("siteOwner", "siteFullUser")


@lru_cache(maxsize=1024)
def checked(site: str) -> str:
    """Return the ASCII spelling by which properties are compared. Google's own may differ."""
    site = _DIRECTION_MARKS.sub("", site).strip()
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


def is_web(site: str) -> bool:
    """Tell whether a property is a website. An account may also list apps."""
    try:
        return bool(checked(site))
    except ConfigError:
        return False


def covers(site: str, url: str) -> bool:
    """Tell whether a URL is in a property."""
    try:
        site, parsed = checked(site), ada_url.URL(url)
    except (ConfigError, ValueError):
        return False
    if site.startswith(DOMAIN):
        return f".{parsed.hostname}".endswith(f".{site.removeprefix(DOMAIN)}")
    return parsed.href.startswith(site)


def best(permissions: Mapping[str, str], urls: list[str], sitemap: str = "") -> str | None:
    """Return the property to use for the URLs, given the account's permission for each.

    The order of preference: it holds `sitemap`, it holds the most URLs, the account may submit
    to it, and its host is the narrowest.
    """
    ranked = [
        (covers(site, sitemap), count, level in _CAN_SUBMIT, len(host(checked(site))), site)
        for site, level in permissions.items()
        if (count := sum(covers(site, url) for url in urls))
    ]
    return max(ranked)[-1] if ranked else None


def report_link(site: str, sitemap: str) -> str:
    """Return the address of the Page indexing report, filtered to a sitemap."""
    query = urlencode({"resource_id": site, "sitemap": sitemap})
    return f"https://search.google.com/search-console/index?{query}"
