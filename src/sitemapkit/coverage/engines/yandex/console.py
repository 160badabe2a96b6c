"""`submit` and `status` for Yandex."""

import functools
from collections.abc import Iterator, Sequence

import ada_url

from sitemapkit.coverage.engines.console import Access, Console, Submission
from sitemapkit.coverage.engines.yandex import hosts, sitemaps
from sitemapkit.coverage.engines.yandex.api import Api
from sitemapkit.coverage.listings import Listing
from sitemapkit.coverage.survey import Survey


class Webmaster(Console):
    """A site is an origin. Yandex has no narrower right than `write`."""

    def __init__(self, access: Access, write: bool) -> None:
        self._api = Api(api=access.api)
        self._added: dict[str, sitemaps.Sitemap] = {}

    def close(self) -> None:
        self._api.__exit__()

    def find_site(self, survey: Survey, given: str | None, sitemap: str) -> str:
        origins = hosts.chosen(_origins(survey), given)
        own = hosts.origin_of(sitemap)
        return self._host(own if own in origins else origins[0]).origin

    def warnings(self, survey: Survey, site: str, sitemap: str) -> list[str]:
        notes = []
        if hosts.origin_of(sitemap) != site:
            notes.append(f"{sitemap} is not on {site}, so Yandex may refuse it. Serve it there.")
        if others := [origin for origin in _origins(survey) if origin != site]:
            notes.append(
                f"The tree was sent for {site} only, but also lists URLs of {others[0]}. Give each "
                "host a tree of its own, with {host} in --out."
            )
        if mirror := self._host(site).main_mirror:
            notes.append(f"Yandex treats {site} as a mirror, and shows only {mirror} in search.")
        return notes

    def submitted(self, survey: Survey, site: str) -> list[str]:
        added = sitemaps.submitted(self._api, self._host(site))
        self._added = {_spelling(each.url): each for each in added}
        return list(self._added)

    def submit(self, site: str, url: str) -> None:
        sitemaps.submit(self._api, self._host(site), url)

    def withdraw(self, site: str, url: str) -> None:
        sitemaps.withdraw(self._api, self._host(site), self._added[url])

    def records(self, survey: Survey, site: str, listings: Sequence[Listing]) -> list[Submission]:
        ours = {_spelling(each.url): each for each in listings if each.url}
        waiting = [
            Submission(str(ours[url].url), True, None, 0, None, None)
            for url in self.submitted(survey, site)
            if url in ours
        ]
        return waiting + list(self._known(self._host(site), None, ours, set()))

    def _known(
        self,
        host: hosts.Host,
        index: sitemaps.Sitemap | None,
        ours: dict[str, Listing],
        opened: set[str],
    ) -> Iterator[Submission]:
        """Yield our files under an index. An index also counts its files' URLs and errors."""
        for each in sitemaps.known(self._api, host, index):
            listing = ours.get(_spelling(each.url))
            if not listing or each.id in opened:
                continue
            children = []
            if listing.is_index and each.children:
                opened.add(each.id)
                children = list(self._known(host, each, ours, opened))
            yield from children
            files = [child for child in children if not ours[_spelling(child.url)].is_index]
            urls = sum(file.urls or 0 for file in files) or each.urls
            errors = max(each.errors, sum(file.errors for file in files))
            is_pending = each.last_read is None
            yield Submission(str(listing.url), is_pending, each.last_read, errors, None, urls)

    def _host(self, origin: str) -> hosts.Host:
        return hosts.find_host(self._hosts, origin)

    @functools.cached_property
    def _hosts(self) -> list[hosts.Host]:
        return hosts.list_hosts(self._api)


def _origins(survey: Survey) -> list[str]:
    return list(dict.fromkeys(map(hosts.origin_of, survey.examples)))


def _spelling(url: str) -> str:
    """Yandex may spell a host or a path in Unicode."""
    return ada_url.URL(url).href if ada_url.check_url(url) else url


open_console = Webmaster
