"""Where each file of a tree is published, and so which URLs it may list."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

import ada_url
import polars as pl

from sitemapkit.check import addresses
from sitemapkit.check.robots import SITEMAP_NOT_DECLARED, Robots, comparable, origin_of
from sitemapkit.check.targets import Target
from sitemapkit.core import urltext
from sitemapkit.core.addresses import NOWHERE
from sitemapkit.core.faults import Breach, breach
from sitemapkit.core.mark import TOP_INDEX
from sitemapkit.read.batch import Batch, SitemapFile
from sitemapkit.read.transport.folders import FolderSite
from sitemapkit.read.tree import Tree
from sitemapkit.rules.scope import Scope

_GUESS_FROM = 200
_NAMED = 3
_ALIASES_TRIED = 3


class Locations:
    """`verified` are the sites of --cross-site and --site-url. Any thread may use it."""

    def __init__(
        self, tree: Tree, target: Target, verified: Sequence[str], search_console: bool
    ) -> None:
        self.robots = Robots(tree, target)
        self.site_url = target.site_url
        self._tree = tree
        self._is_local = isinstance(tree.site, FolderSite)
        self._base_was_given = tree.site.base_url is not None
        self._verified = tuple(verified)
        self._search_console = search_console
        self._unread_origins: dict[str, None] = {}
        self._tried: set[str] = set()
        self._aliases: set[str] = set()

    @property
    def _base(self) -> str | None:
        base = self._tree.site.base_url
        return None if base == NOWHERE else base

    def url(self, file: SitemapFile) -> str | None:
        """Return a file's public address, if it is known."""
        if file.url or file.parent or not self._base:
            return file.url
        return self._base + quote(file.name)

    def scope(self, file: SitemapFile, listed: pl.Series, for_index: bool = False) -> Scope:
        """Return what a file may list without permission from any robots.txt.

        Where its address is unknown, its URLs must at least agree on one site.
        """
        url = self.url(file)
        if url is None:
            sample = urltext.repair(listed.head(_GUESS_FROM).drop_nulls(), NOWHERE).drop_nulls()
            sites = Counter(origin_of(each) for each in sample if not each.startswith(NOWHERE))
            origin = max(sites, key=sites.__getitem__, default=NOWHERE.rstrip("/"))
            return Scope(f"{origin}/", tuple(dict.fromkeys((origin, *self._verified))), True)
        origin = origin_of(url)
        home = [origin_of(self._base)] if self._base and origin in self._verified else []
        origins = tuple(dict.fromkeys((origin, *home, *self._verified)))
        folder = addresses.identity_of(ada_url.join_url(url, "."))
        if for_index:
            return Scope(folder, origins)
        site = self.site_url or ""
        is_above = site.startswith(f"{origin}/") and not site.startswith(folder)
        return Scope(folder, origins, self._search_console or is_above, site)

    def batch_key(self, file: SitemapFile) -> object:
        """Return what files have in common if they have one `scope` and the same indexes above."""
        url = self.url(file)
        return (file.parent, url.partition("?")[0].rpartition("/")[0]) if url else file

    def granted(self, batch: Batch, scope: Scope, urls: pl.Series) -> tuple[Scope, pl.Series]:
        """Add those of the URLs' sites whose robots.txt names a file, or an index above it.

        Also tell which URLs are on such a site, but in a file of the batch that it does not name.
        """
        own = [self.url(file) or "" for file in batch.files]
        indexes = [url for file in batch.file.above if (url := self.url(file))]
        granting, unnamed = [], pl.repeat(False, len(urls), eager=True)
        for origin in addresses.origins(urls):
            if origin in scope.origins or "@" in origin:
                continue
            if self.robots.grants(origin, indexes):
                granting.append(origin)
            elif self.robots.grants(origin, own):
                granting.append(origin)
                is_named = comparable(own).is_in(self.robots.declared(origin)).gather(batch.owners)
                unnamed |= ~is_named & urls.str.starts_with(f"{origin}/").fill_null(False)
            elif len(self._unread_origins) <= _NAMED and not self.robots.may_read(origin):
                self._unread_origins[origin] = None
        return replace(scope, origins=(*scope.origins, *granting)), unnamed

    def undeclared(self, origins: Collection[str]) -> Iterator[Breach]:
        """Yield each top file that no robots.txt names, as far as that can be known."""
        for file, url in self._undeclared(origins):
            origin = origin_of(self.site_url or url)
            if self.robots.of(origin) and not (
                self._may_be_listed(file, url) or self._is_an_alias(url)
            ):
                yield breach(SITEMAP_NOT_DECLARED, self.robots.address(origin), None, url)

    def unchecked(self, origins: Collection[str]) -> Iterator[str]:
        """Say what is not known about the tree's place."""
        base = self._base
        if base is None:
            yield "Whether the URLs suit the sitemap's address, and robots.txt. Pass --base-url."
            return
        if not self._base_was_given:
            yield f"The folder's address: {base} comes from the index. Pass --base-url."
        unread = [
            each
            for each in (origin_of(self.site_url or base), *origins)
            if not self.robots.of(each)
        ]
        if unread and self._is_local:
            yield (
                f"The robots.txt of {some_of(unread)}: a local one is read only from the tree's "
                "folder, when that is the site's root. Pass --robots."
            )
        elif unread:
            yield f"The robots.txt of {some_of(unread)}, which could not be read."
        if self._unread_origins:
            remedy = "" if self._is_local else " Pass --allow-host to have it read."
            sites = some_of(self._unread_origins)
            yield f"Whether the robots.txt of {sites} names these sitemaps.{remedy}"
        if self._tree.complete and (others := self._declared_but_unread(base)):
            yield f"Other sitemaps that robots.txt names: {some_of(others)}."

    def _undeclared(self, origins: Collection[str]) -> Iterator[tuple[SitemapFile, str]]:
        tops = {f: url for f in self._tree.files if not f.parent and (url := self.url(f))}
        for (file, url), spelt in zip(tops.items(), comparable(tops.values()), strict=True):
            sites = {origin_of(url), origin_of(self._base or url), *origins}
            if not any(spelt in self.robots.declared(site) for site in sites):
                yield file, url

    def _declared_but_unread(self, site: str) -> set[str]:
        unread = self.robots.declared(origin_of(site)) - self._aliases
        for files in ([file for file in self._tree.files if not file.parent], self._tree.files):
            if unread:
                unread -= set(comparable(filter(None, map(self.url, files))))
        return unread

    def _is_an_alias(self, url: str) -> bool:
        """Many sites redirect sitemap.xml to the index that their robots.txt names."""
        unread = sorted(self._declared_but_unread(url) - self._tried)[:_ALIASES_TRIED]
        self._tried.update(unread)
        self._aliases.update(filter(self.robots.was_reached, unread))
        return bool(self._aliases)

    def _may_be_listed(self, file: SitemapFile, url: str) -> bool:
        """A part of a tree need not be declared itself, if an index that was not read is."""
        mark = file.document.mark
        is_part = file.document.kind != "sitemapindex" or bool(mark and mark.section)
        origin = origin_of(url)
        return (
            is_part
            and file.name != TOP_INDEX
            and any(each.startswith(f"{origin}/") for each in self.robots.declared(origin))
        )


def some_of(names: Collection[str]) -> str:
    """Name the first few."""
    distinct = sorted(set(names))
    return ", ".join(distinct[:_NAMED]) + " and more" * (len(distinct) > _NAMED)
