"""Finds the hosts in each chunk of rows, and screens it for those of them that are ours."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

import polars as pl

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.core import host_sets, table, urltext
from sitemapkit.core.errors import SourceError
from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.fetch import read_robots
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
        self._by_address: dict[str, Disallowed] = {}
        self._by_rules: dict[object, Disallowed] = {}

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
            disallowed = self._disallowed(hosts) if self._options.robots and hosts else None
        return self.of(hosts, disallowed, has_every_host=set(spellings) <= set(hosts))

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

    def _disallowed(self, hosts: list[str]) -> Callable[[pl.Series], pl.Series]:
        """Hosts with the same rules, as most have, are tested together."""
        options, groups = self._options, defaultdict(list)
        for host in hosts:
            address = host_sets.fill(options.robots or "", host)
            if address not in self._by_address:
                robots = read_robots(address, options.fetching)
                rules = tuple(robots.rules(options.robots_agent))
                if rules not in self._by_rules:
                    self._by_rules[rules] = Disallowed(robots, "", options.robots_agent)
                self._by_address[address] = self._by_rules[rules]
            groups[self._by_address[address]].append(host)
        return partial(_is_disallowed, groups, self.start)


def _is_disallowed(groups: dict[Disallowed, list[str]], start: str, urls: pl.Series) -> pl.Series:
    rows = pl.DataFrame([hosts_in(urls, start), urls.alias("url")]).with_row_index("row")
    numbers = {host: number for number, hosts in enumerate(groups.values()) for host in hosts}
    rows = rows.with_columns(
        group=pl.col("host").replace_strict(numbers, default=None),
        path=pl.col("url").str.slice(pl.col("host").str.len_chars() + len(start)),
    )
    found, rules = pl.repeat(False, len(urls), eager=True), list(groups)
    for (number,), own in rows.drop_nulls("group").partition_by("group", as_dict=True).items():
        found.scatter(own["row"].filter(rules[number](own["path"])), True)
    return found
