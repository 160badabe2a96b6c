"""Which URLs a sitemap at a given address may list."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import ada_url
import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.errors import ConfigError


@dataclass(frozen=True)
class Scope:
    """`base` is the sitemaps' folder and ends in a slash. `origins` starts with its own."""

    base: str
    origins: tuple[str, ...]
    any_folder: bool = False
    site: str = ""
    """The address of the pages, if the user gave it."""
    implied_site: str = ""
    """The address of the pages, if only the other options suggest it."""

    @classmethod
    def of(
        cls,
        base_url: str,
        any_folder: bool = False,
        cross_site: Iterable[str] = (),
        site_url: str | None = None,
    ) -> Self:
        """Make a scope from the user's options."""
        origin, base = _folder(base_url, "--base-url")
        sites = [cross_site] if isinstance(cross_site, str) else cross_site
        origins = [origin, *(_parse(site, "--cross-site").origin for site in sites)]
        if site_url is not None:
            site_origin, site = _folder(site_url, "--site-url")
            any_folder |= site_origin == origin and not site.startswith(base)
            return cls(base, tuple(dict.fromkeys([*origins, site_origin])), any_folder, site)
        unique = tuple(dict.fromkeys(origins))
        implied = f"{unique[-1]}/" if any_folder or len(unique) > 1 else ""
        return cls(base, unique, any_folder, implied_site=implied)

    @property
    def origin(self) -> str:
        """The scheme, host and port of the sitemaps."""
        return self.origins[0]

    @property
    def pages(self) -> str:
        """The address against which paths are resolved."""
        return self.site or self.implied_site or self.base

    @property
    def section_base(self) -> str:
        """The address below which a page's first folder names its section or language."""
        return self.site or self.base

    @property
    def prefixes(self) -> tuple[str, ...]:
        """A URL is in scope if it starts with one of these."""
        own = f"{self.origin}/" if self.any_folder else self.base
        return (own, *(f"{origin}/" for origin in self.origins[1:]))

    @property
    def pattern(self) -> str:
        """A regex for the start of a URL that is in scope."""
        return "|".join(map(pl.escape_regex, self.prefixes))


@dataclass(frozen=True)
class HostsScope(Scope):
    """The pages of many sites, each in the same `folder` of its host. A path is on none of them."""

    folder: str = "/"
    has_every_host: bool = False
    """`origins` has every host of the URLs that will be tested, as they spell it."""

    @property
    def pattern(self) -> str:
        """A regex that names hundreds of hosts is slow, so it names none if it need not."""
        if not self.has_every_host:
            return super().pattern
        return f"{self.origin.partition('//')[0]}//[a-z0-9._:-]+{pl.escape_regex(self.folder)}"

    @property
    def prefixes(self) -> tuple[str, ...]:
        """A URL is in scope if it starts with one of these."""
        return tuple(origin + self.folder for origin in self.origins)


def _folder(address: str, option: str) -> tuple[str, str]:
    """Return a folder's origin, and its whole address with a slash at the end."""
    url = _parse(address, option)
    if url.pathname.endswith((".xml", ".xml.gz")):
        raise ConfigError(
            f"{option} is the address of the folder, not of a sitemap: "
            f"give {ada_url.join_url(url.href, '.')}"
        )
    path = url.pathname.rstrip("/") + "/"
    is_encoded = re.fullmatch(f"[{urltext.SAFE}]*", path)  # a run may make thousands of scopes
    return url.origin, url.origin + (path if is_encoded else urltext.encode_one(path))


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
