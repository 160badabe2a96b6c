"""Finds the hosts in each chunk of rows, and screens it for those of them that are ours."""

import os
import re
import threading
from collections.abc import Callable, Collection
from dataclasses import replace

import polars as pl

from sitemapkit.build.hosts.robots_txt import HostRobots
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.core import host_sets, table, urltext
from sitemapkit.core.errors import SourceError
from sitemapkit.rules import dates
from sitemapkit.rules.scope import HostsScope
from sitemapkit.rules.screen import Screen

MAX_HOSTS = 5_000
_LONGEST_HOST = 253


def hosts_in(urls: pl.Series, start: str) -> pl.Series:
    """Return what follows `start` in each text, up to a slash: the host, in a repaired URL."""
    return table.before(urls.str.strip_prefix(start), "/").alias("host")


class HostScreens:
    """Any thread may call it. `hosts` are ours, among those that have had a row."""

    def __init__(self, options: BuildOptions) -> None:
        assert isinstance(options.scope, HostsScope)
        self._options, self._scope = options, options.scope
        self._patterns = host_sets.host_patterns(options.host)
        self.start = options.scope.origin.partition("//")[0] + "//"
        self.hosts: set[str] = set()
        self._lock = threading.Lock()
        self._robots = HostRobots(options, self.start, self._may_ask) if options.robots else None

    def __call__(self, urls: pl.Series) -> Screen:
        """Return the screen for these URLs, which are as the source gave them."""
        is_plain = urls.str.starts_with(self.start)
        spellings = hosts_in(urls.filter(is_plain), self.start).unique()
        # One URL stands for each spelling of a host. Those that start in another way are few.
        samples = (self.start + spellings + "/").append(urls.filter(~is_plain))
        hosts = sorted(filter(self._is_ours, self._hosts_of(samples)))
        with self._lock:
            self.hosts.update(hosts)
            if len(self.hosts) > MAX_HOSTS:
                raise SourceError(
                    f"The rows are on over {MAX_HOSTS:,} hosts. Say which are yours with --host, "
                    "or build them in several runs."
                )
        return self.of(hosts, self._robots, has_every_host=set(spellings) <= set(hosts))

    def of(
        self,
        hosts: Collection[str],
        disallowed: Callable[[pl.Series], pl.Series] | None = None,
        has_every_host: bool = False,
    ) -> Screen:
        """Return the screen for these hosts."""
        origins = tuple(self.start + host for host in hosts) or self._scope.origins
        timezone = dates.zone_name(self._options.timezone)
        return Screen(
            replace(self._scope, origins=origins, has_every_host=has_every_host),
            timezone,
            self._options.now,
            disallowed,
        )

    def _hosts_of(self, urls: pl.Series) -> list[str]:
        repaired = urltext.repair(urls, self._scope.pages)
        repaired = repaired.filter(~repaired.str.starts_with(self._scope.pages))
        # A row with the wrong scheme names its host too, so that it is rejected for its scheme.
        return repaired.str.extract("^https?://([^/]*)").drop_nulls().unique().to_list()

    def _is_ours(self, host: str) -> bool:
        is_name = len(host) <= _LONGEST_HOST and re.fullmatch(host_sets.HOST, host)
        return bool(is_name) and host_sets.is_ours(host, self._patterns)

    def _may_ask(self, host: str) -> bool:
        """An alternate may be on anyone's host, and only ours are asked for their robots.txt."""
        is_remote = "://" in os.fspath(self._options.robots or "")
        return host in self.hosts or (self._is_ours(host) and bool(self._patterns or not is_remote))
