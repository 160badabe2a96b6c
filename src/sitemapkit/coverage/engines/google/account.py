"""What the commands that talk to Google have in common."""

from pathlib import Path

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.engines.console import Submission
from sitemapkit.coverage.engines.errors import CallError
from sitemapkit.coverage.engines.google import properties
from sitemapkit.coverage.engines.google.auth import Account
from sitemapkit.coverage.engines.google.client import Client
from sitemapkit.coverage.store import private_folder
from sitemapkit.coverage.survey import Survey


def login_path() -> Path:
    """Return where the login is stored."""
    return private_folder() / "login.json"


def connect(credentials: Address | None, api: str | None, write: bool = False) -> Client:
    """Return a client that has made no call yet."""
    return Client(Account(credentials, login_path(), write), api)


def submitted(client: Client, survey: Survey, site: str) -> list[Submission]:
    """Return the property's sitemaps."""
    try:
        return client.sitemaps(site)
    except CallError as error:
        client.explain(error, site, survey.examples)
        raise


def property_for(client: Client, survey: Survey, site: str | None, sitemap: str = "") -> str:
    """Return the property that was given, if it can be the tree's, or else look it up."""
    if site is None:
        return client.find_property(survey.examples, sitemap=sitemap)
    site = properties.checked(site)
    if not any(properties.covers(site, url) for url in survey.examples):
        raise ConfigError(
            f"The property {site} does not hold this tree's URLs, such as {survey.examples[0]}. "
            f"Leave --site out to have it looked up, or pass {survey.home} or "
            f"{properties.DOMAIN}{properties.host(survey.home).removeprefix('www.')}"
        )
    if "xn--" in site or "%" in site:  # Google lists these in Unicode, and wants its own spelling
        return client.find_property(survey.examples, site)
    return site


class Properties:
    """The property of each of a tree's URLs. If the user names one, no other is used."""

    def __init__(self, client: Client, survey: Survey, site: str | None) -> None:
        self.main = property_for(client, survey, site)
        needs_others = site is None and not all(
            properties.covers(self.main, url) for url in survey.examples
        )
        self._permissions = client.permissions() if needs_others else {}

    def of(self, url: str) -> str | None:
        """Return the property that a URL is inspected under, if any holds it."""
        if properties.covers(self.main, url):
            return self.main
        return properties.best(self._permissions, [url])
