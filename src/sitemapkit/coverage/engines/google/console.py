"""`submit` and `status` for Google."""

from collections.abc import Sequence

from sitemapkit.core.protocol import MAX_INDEXES
from sitemapkit.coverage.clock import MINUTE
from sitemapkit.coverage.engines.console import Access, Console, Submission
from sitemapkit.coverage.engines.google import account, properties
from sitemapkit.coverage.listings import Listing
from sitemapkit.coverage.survey import Survey

CALLS_A_MINUTE = 190  # Google allows 200, and 20 a second
_PAUSE = 0.06


class SearchConsole(Console):
    """A site is a property."""

    most_sitemaps = MAX_INDEXES

    def __init__(self, access: Access, write: bool) -> None:
        self._client = account.connect(access.credentials, access.api, write)
        self._clock = access.clock
        self._calls = 0

    def close(self) -> None:
        self._client.__exit__()

    def find_site(self, survey: Survey, given: str | None, sitemap: str) -> str:
        self._keep_to_quota()
        return account.property_for(self._client, survey, given, sitemap)

    def warnings(self, survey: Survey, site: str, sitemap: str) -> list[str]:
        if properties.covers(site, sitemap):
            return []
        return [
            f"{sitemap} is outside the property {site}, so Google may refuse it. "
            "Give the account a property that holds the sitemaps too."
        ]

    def submitted(self, survey: Survey, site: str) -> list[str]:
        self._keep_to_quota()
        return [each.url for each in account.submitted(self._client, survey, site)]

    def submit(self, site: str, url: str) -> None:
        self._keep_to_quota()
        self._client.submit(site, url)

    def withdraw(self, site: str, url: str) -> None:
        self._keep_to_quota()
        self._client.withdraw(site, url)

    def records(self, survey: Survey, site: str, listings: Sequence[Listing]) -> list[Submission]:
        self._keep_to_quota()
        submitted = account.submitted(self._client, survey, site)
        roots = {each.url for each in listings if each.is_index and each.is_root}
        children = []  # they have records though nobody submitted them
        for index in (each for each in submitted if each.url in roots):
            self._keep_to_quota()
            children += self._client.sitemaps(site, index.url)
        return children + submitted

    def report_link(self, site: str, url: str) -> str:
        return properties.report_link(site, url)

    def _keep_to_quota(self) -> None:
        self._calls += 1
        self._clock.sleep(_PAUSE if self._calls % CALLS_A_MINUTE else MINUTE)


open_console = SearchConsole
