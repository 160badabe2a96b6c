"""What `submit` and `status` need from an engine's console for site owners."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from sitemapkit.core.addresses import Address
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.listings import Listing
from sitemapkit.coverage.survey import Survey


@dataclass(frozen=True)
class Access:
    """How to reach an engine. `api` replaces the scheme and host of its API."""

    credentials: Address | None
    api: str | None
    clock: Clock


@dataclass(frozen=True)
class Submission:
    """What an engine knows of one sitemap. `urls` is None until it has counted them."""

    url: str
    pending: bool
    last_read: str | None
    errors: int
    warnings: int | None
    urls: int | None


class Console(ABC):
    """One account's sitemaps. A `site` is a name that `find_site` returned."""

    most_sitemaps: float = float("inf")
    """How many may be submitted for one site."""

    @abstractmethod
    def close(self) -> None:
        """Close the connections."""

    @abstractmethod
    def find_site(self, survey: Survey, given: str | None, sitemap: str) -> str:
        """Return the account's site for a tree whose top file is `sitemap`."""

    @abstractmethod
    def warnings(self, survey: Survey, site: str, sitemap: str) -> list[str]:
        """Say why submitting the tree to this site may not have the effect that is hoped for."""

    @abstractmethod
    def submitted(self, survey: Survey, site: str) -> list[str]:
        """Return the addresses of the sitemaps that were submitted."""

    @abstractmethod
    def submit(self, site: str, url: str) -> None:
        """Submit a sitemap, whether or not it is there already."""

    @abstractmethod
    def withdraw(self, site: str, url: str) -> None:
        """Take back a sitemap that `submitted` returned."""

    @abstractmethod
    def records(self, survey: Survey, site: str, listings: Sequence[Listing]) -> list[Submission]:
        """Return what is known of the listings, under their own spelling of the address."""

    def report_link(self, site: str, url: str) -> str | None:
        """Return the address of the engine's own report on a sitemap, if it has one."""
        return None
