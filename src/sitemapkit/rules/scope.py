"""Which URLs a sitemap at a given address may list."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import ada_url

from sitemapkit.core import urltext
from sitemapkit.core.errors import ConfigError


@dataclass(frozen=True)
class Scope:
    """`base` is the sitemaps' folder and ends in a slash. `origins` starts with its own."""

    base: str
    origins: tuple[str, ...]
    any_folder: bool = False

    @classmethod
    def of(cls, base_url: str, any_folder: bool = False, cross_site: Iterable[str] = ()) -> Self:
        """Make a scope from the user's options."""
        url = _parse(base_url, "--base-url")
        if url.pathname.endswith((".xml", ".xml.gz")):
            raise ConfigError(
                "--base-url is the address of the folder, not of a sitemap: "
                f"give {ada_url.join_url(url.href, '.')}"
            )
        base = url.origin + urltext.encode_one(url.pathname.rstrip("/") + "/")
        sites = [cross_site] if isinstance(cross_site, str) else cross_site
        others = (_parse(site, "--cross-site").origin for site in sites)
        return cls(base, tuple(dict.fromkeys((url.origin, *others))), any_folder)

    @property
    def origin(self) -> str:
        """The scheme, host and port of the sitemaps."""
        return self.origins[0]

    @property
    def prefixes(self) -> tuple[str, ...]:
        """A URL is in scope if it starts with one of these."""
        own = f"{self.origin}/" if self.any_folder else self.base
        return (own, *(f"{origin}/" for origin in self.origins[1:]))


def _parse(address: str, option: str) -> ada_url.URL:
    try:
        url = ada_url.URL(address)
    except (ValueError, TypeError):
        url = None
    if url is None or url.protocol not in ("http:", "https:"):
        raise ConfigError(f"{option} must be a full address, such as https://example.com/.")
    if url.username or url.password or url.search or url.hash:
        raise ConfigError(f"{option} must have no password, query or fragment.")
    return url
