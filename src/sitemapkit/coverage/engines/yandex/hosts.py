"""Finds a site among the hosts of a Yandex Webmaster account."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

import ada_url
import polars as pl

from sitemapkit.core.errors import ConfigError
from sitemapkit.core.urltext import for_people
from sitemapkit.coverage.engines.errors import AccessError
from sitemapkit.coverage.engines.yandex.api import Api, shaped


@dataclass(frozen=True)
class Host:
    """One scheme and host. `path` is its place in the API.

    `main_mirror` is the origin that Yandex shows in search in its place, if there is one.
    """

    id: str
    origin: str
    path: str
    is_verified: bool
    main_mirror: str | None


def list_hosts(api: Api) -> list[Host]:
    """Return every host that the token's user has added."""
    with shaped():
        user = f"user/{int(api.call('GET', 'user')['user_id'])}"
        return [_host(user, entry) for entry in api.call("GET", f"{user}/hosts")["hosts"] or []]


def origin_of(url: str) -> str:
    """Return the scheme and host of a URL or a bare name, in ASCII."""
    try:
        return ada_url.URL(url if "://" in url else f"https://{url}").origin
    except ValueError:
        raise ConfigError("The site is not a web address such as https://example.com/") from None


def shown(origin: str) -> str:
    """Return an origin with a non-Latin host in its own letters."""
    return str(for_people(pl.Series([origin])).item())


def chosen(origins: list[str], site: str | None) -> list[str]:
    """Return those of a tree's origins that `--site` picks.

    One config serves both engines, so Google's name for a whole domain is understood too.
    """
    if site is None:
        return origins
    if "://" in site:
        found = [each for each in origins if each == origin_of(site)]
    else:
        domain = _name(origin_of(site.removeprefix("sc-domain:")))
        found = [each for each in origins if f".{_name(each)}".endswith(f".{domain}")]
    if not found:
        raise ConfigError(
            f"--site {site} holds none of this tree's URLs, which are on {shown(origins[0])}. "
            "Leave --site out. To Yandex, http, https and www are different sites."
        )
    return found


def find_host(hosts: list[Host], url: str) -> Host:
    """Return the verified host of a URL. To Yandex, http, https and www are different sites."""
    origin = origin_of(url)
    host = next((each for each in hosts if each.origin == origin), None)
    if host is None:
        alike = [each.origin for each in hosts if _bare(each.origin) == _bare(origin)]
        others = ", ".join(map(shown, sorted(alike or (each.origin for each in hosts))[:10]))
        has = f" It has {others}." if others else ""
        raise AccessError(
            f"The Yandex account does not have {shown(origin)}.{has} Add and verify that exact "
            "address at https://webmaster.yandex.com/, or have its owner share the rights."
        )
    if not host.is_verified:
        raise AccessError(
            f"{shown(origin)} is not verified for this Yandex account. Verify it in Yandex "
            "Webmaster, under Settings > Access rights."
        )
    return host


def require_main_mirror(host: Host) -> None:
    """Raise for a secondary mirror. None of its URLs is in search, whatever the site's state."""
    if host.main_mirror:
        raise AccessError(
            f"Yandex treats {shown(host.origin)} as a mirror of {shown(host.main_mirror)}, and "
            "shows only that site's pages. List its URLs in the sitemaps, or change the main "
            "mirror in Yandex Webmaster, under Indexing > Site move."
        )


def _host(user: str, entry: dict[str, Any]) -> Host:
    name, mirror = str(entry["host_id"]), entry.get("main_mirror")
    origin = _origin(name)
    if isinstance(mirror, dict):
        mirror = mirror.get("host_id") or mirror.get("ascii_host_url")
    main = _origin(mirror) if mirror else None
    path = f"{user}/hosts/{quote(name, safe=':')}"
    return Host(name, origin, path, bool(entry.get("verified")), main if main != origin else None)


def _origin(host_id: str) -> str:
    """An id is `https:example.com:443`, which a URL parser takes as it is."""
    return ada_url.URL(host_id).origin


def _name(origin: str) -> str:
    return origin.partition("://")[2]


def _bare(origin: str) -> str:
    return _name(origin).removeprefix("www.")
