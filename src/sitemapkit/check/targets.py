"""The trees to check: one, or one for each host of an address with `{host}`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from sitemapkit.core import host_sets
from sitemapkit.core.addresses import Address, is_live
from sitemapkit.core.errors import ConfigError
from sitemapkit.rules.scope import Scope


@dataclass(frozen=True)
class Target:
    """One tree. `site_url` is the address of its pages, where that is not the tree's own."""

    address: str
    base_url: str | None
    site_url: str | None
    robots: str | None
    host: str | None


def targets(
    address: str,
    base_url: str | None,
    site_url: str | None,
    robots: Address | None,
    patterns: str | Sequence[str],
) -> list[Target]:
    """Fill in `{host}`. A live tree has its own address and robots.txt, whatever a config says."""
    if is_live(address):
        base_url = robots = None
    given = (address, base_url, site_url, None if robots is None else os.fspath(robots))
    if host_sets.is_set(address):
        hosts = host_sets.hosts_of(address, patterns)
    elif any(map(host_sets.is_set, given)):
        hosts = host_sets.host_patterns(patterns)
        if len(hosts) != 1 or hosts[0].startswith("*"):
            raise ConfigError("An option has {host}. Put it in TREE too, or give one --host.")
    else:
        return [_target(None, *given)]
    return [_target(host, *(x and host_sets.fill(x, host) for x in given)) for host in hosts]


def _target(host: str | None, *given: str | None) -> Target:
    address, base_url, site_url, robots = given
    assert address is not None
    base_url = base_url and Scope.of(base_url).base
    public = urlsplit(base_url or address)
    if host and not site_url and public.netloc.rpartition("@")[2] != host:  # on a CDN, or unknown
        site_url = f"{'http' if public.scheme == 'http' else 'https'}://{host}/"
    site_url = site_url and Scope.of(base_url or site_url, site_url=site_url).site
    return Target(address, base_url or None, site_url or None, robots, host)
