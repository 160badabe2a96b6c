"""The robots.txt of each host."""

import glob
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.publish.folder import FOLDER_MODE
from sitemapkit.core import host_sets
from sitemapkit.core.errors import SourceError
from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.fetch import read_robots


class HostRobots:
    """Picks the URLs that their own host disallows, if it is `wanted`. Any thread may call it."""

    def __init__(self, options: BuildOptions, start: str, wanted: Callable[[str], bool]) -> None:
        self._options, self._start, self._wanted = options, start, wanted
        self._template = os.fspath(options.robots or "")
        self._is_on_disk = host_sets.is_set(self._template) and "://" not in self._template
        pattern = "*".join(map(glob.escape, self._template.split(host_sets.PLACEHOLDER)))
        if self._is_on_disk and not glob.glob(pattern):  # noqa: PTH207
            raise SourceError(f"No host has a file at {self._template}. Check --robots.")
        self._lock = threading.Lock()
        self._by_address: dict[str, Disallowed | None] = {}
        self._by_rules: dict[object, Disallowed] = {}

    def __call__(self, urls: pl.Series) -> pl.Series:
        """Hosts with the same rules, as most have, are tested together."""
        parts = urls.str.strip_prefix(self._start).str.splitn("/", 2)
        rows = parts.struct.rename_fields(["host", "path"]).struct.unnest().with_row_index("row")
        groups = defaultdict(list)
        with self._lock:
            for host in filter(self._wanted, rows["host"].drop_nulls().unique()):
                if rules := self._rules(host):
                    groups[rules].append(host)
        found = pl.repeat(False, len(urls), eager=True)
        for rules, hosts in groups.items():
            own = rows.filter(pl.col("host").is_in(hosts))
            found.scatter(own["row"].filter(rules("/" + own["path"])), True)
        return found

    def _rules(self, host: str) -> Disallowed | None:
        address, agent = host_sets.fill(self._template, host), self._options.robots_agent
        if address not in self._by_address:
            if self._is_on_disk and not os.path.lexists(address):  # as for a new host
                return None
            robots = read_robots(address, self._options.fetching)
            if (rules := tuple(robots.rules(agent))) not in self._by_rules:
                self._by_rules[rules] = Disallowed(robots, "", agent)
            self._by_address[address] = self._by_rules[rules]
        return self._by_address[address]


def make_robots_folders(options: BuildOptions, hosts: Iterable[str]) -> None:
    """Give each new host the folder of its `update_robots`, so that it does not stop the others."""
    template = os.fspath(options.update_robots or "")
    if options.dry_run or "://" in template or not host_sets.is_set(template):
        return
    for host in hosts:
        folder = Path(host_sets.fill(template, host)).parent
        for each in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            each.mkdir(exist_ok=True)
            each.chmod(FOLDER_MODE)
