"""The folder of each host, locked until the run ends."""

import contextlib
import time
from collections.abc import Iterable
from dataclasses import replace

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.options import out_folder
from sitemapkit.build.site import Site, opened
from sitemapkit.core import host_sets
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.storage.addresses import is_stored
from sitemapkit.storage.place import Place


class HostFolders:
    """Hosts that have a tree are locked before the first row is read, and new ones after."""

    def __init__(self, options: BuildOptions, stack: contextlib.ExitStack) -> None:
        self._options, self._stack = options, stack
        self._deadline = time.monotonic() + options.wait
        self._hosts: dict[Place, str] = {}
        self._sites: dict[str, Site] = {}
        self._in_previous: list[str] | None = None
        if options.previous:
            self._in_previous = self._found_at(options.previous)
            if not self._in_previous:
                raise SourceError(f"No host has a tree at {options.previous}. Check --previous.")
        self._open([*self._found_at(options.out), *(self._in_previous or ())])

    def sites(self, hosts: Iterable[str]) -> dict[str, Site]:
        """Return these hosts, and those that have a tree, in the order of their names."""
        hosts = set(hosts)
        self._deadline = time.monotonic() + self._options.wait
        self._open(hosts)
        found = sorted(self._sites.items(), key=lambda item: item[0])
        return {host: site for host, site in found if host in hosts or _has_tree(host, site)}

    def _found_at(self, address: Address) -> list[str]:
        """A host that has lost all its rows can be noticed only by its folder, or by its name."""
        try:
            return host_sets.hosts_of(address, self._options.host)
        except SourceError:
            return []
        except ConfigError:
            where = "in a bucket" if is_stored(address) else "on the web"
            raise ConfigError(
                f"Hosts cannot be listed {where}, so one that has lost its rows would go "
                "unnoticed. Name each with --host, without *."
            ) from None

    def _open(self, hosts: Iterable[str]) -> None:
        for host in sorted(set(hosts) - self._sites.keys()):  # one order, so no two runs deadlock
            options = self._options.for_host(host)
            if (other := self._hosts.setdefault(out_folder(options.out), host)) != host:
                raise ConfigError(
                    f"{other} and {host} have the same folder, {options.out}. Give each its own, "
                    "or say which one is wanted with --host."
                )
            is_new = self._in_previous is not None and host not in self._in_previous
            if is_new or options.wait:
                wait = max(self._deadline - time.monotonic(), 0)
                options = replace(options, wait=wait, previous=None if is_new else options.previous)
                vars(options)["now"] = self._options.now
            self._sites[host] = self._stack.enter_context(opened(options))


def _has_tree(host: str, site: Site) -> bool:
    """A copy of a tree under another name, such as example.de.old, is no host's."""
    previous = site.old.previous
    return bool(previous.files) and host in (previous.base_url or host)
