"""Addresses with `{host}`, which stand for a tree on each host. Importing this loads no engine."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

import ada_url

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError

PLACEHOLDER = "{host}"
HOST = r"[a-z0-9_][a-z0-9_-]{0,62}(?:\.[a-z0-9_-]{1,63})*(?::[0-9]{1,5})?"
"""A host in lower-case ASCII, with any port. As a folder's name it cannot lead anywhere else."""


def is_set(address: Address | None) -> bool:
    """Tell whether an address holds `{host}`."""
    return address is not None and PLACEHOLDER in os.fspath(address)


def fill(address: Address, host: str) -> str:
    """Return one host's address."""
    if not re.fullmatch(HOST, host):
        raise SourceError(f"{host!r} is not a host's name.")
    return os.fspath(address).replace(PLACEHOLDER, host)


def host_patterns(given: str | Sequence[str]) -> list[str]:
    """Return `--host` values in lower-case ASCII. `*.example.com` stands for its subdomains."""
    patterns = []
    for pattern in [given] if isinstance(given, str) else given:
        name = pattern.strip().removeprefix("*.")
        host = ada_url.URL(f"http://{name}").host if ada_url.check_url(f"http://{name}") else ""
        if re.search(r"[/@?#*\\]", name) or not re.fullmatch(HOST, host):
            shown = re.sub(r"[^/]*@", "", pattern)  # a pasted address may hold a password
            raise ConfigError(
                f"--host takes a host, such as example.de or *.example.de, not {shown!r}."
            )
        patterns.append("*." * pattern.strip().startswith("*.") + host)
    return patterns


def is_ours(host: str, patterns: Sequence[str]) -> bool:
    """Tell whether any of `host_patterns` picks a host. With no pattern, every host is picked."""
    return not patterns or any(
        host.endswith(each[1:]) if each.startswith("*.") else host == each for each in patterns
    )


def hosts_of(address: Address, given: str | Sequence[str] = ()) -> list[str]:
    """Return the hosts of a set of trees: those that `--host` names, and those found on the disk.

    A host that is named is returned even if its tree is missing, so that the caller reports it.
    """
    template, patterns = os.fspath(address), host_patterns(given)
    named = {each for each in patterns if not each.startswith("*.")}
    if "://" in template:
        if not named or len(named) < len(set(patterns)):
            raise ConfigError("Hosts can be found only on a disk. Name each one with --host.")
        return sorted(named)
    found = named | {host for host in _on_disk(template) if is_ours(host, patterns)}
    if not found:
        raise SourceError(f"No host has a tree at {template}. Check the path and --host.")
    return sorted(found)


def _on_disk(template: str) -> list[str]:
    first, *rest = str(Path(template)).split(PLACEHOLDER)
    regex = f"{re.escape(first)}({HOST})" + r"(?:\1)".join(map(re.escape, rest))
    paths = glob.glob("*".join(map(glob.escape, (first, *rest))))  # noqa: PTH207
    trees = (each for each in paths if Path(each).is_file() or any(Path(each).glob("*sitemap*")))
    return [found[1] for each in trees if (found := re.fullmatch(regex, each))]
