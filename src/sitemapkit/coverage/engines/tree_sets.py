"""`submit` and `status` for a set of trees, one for each host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from sitemapkit.core import host_sets
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SitemapkitError, SourceError
from sitemapkit.core.findings import Finding
from sitemapkit.coverage.engines.errors import AccessError
from sitemapkit.coverage.engines.status import StatusResult
from sitemapkit.coverage.engines.submission import SubmitResult

Result = TypeVar("Result", SubmitResult, StatusResult)


@dataclass(frozen=True)
class Failure:
    """Why one host's tree could not be done. `kind` is that of the exception."""

    kind: str
    message: str
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class HostResult(Generic[Result]):
    """One host, with either a `result` or an `error`."""

    host: str
    result: Result | None
    error: Failure | None


@dataclass(frozen=True)
class HostsResult(Generic[Result]):
    """The result of each tree in a set. It is `ok` if all of them are."""

    hosts: tuple[HostResult[Result], ...]
    ok: bool


def for_each_tree(
    work: Callable[[Address, str | None, str | None], Result],
    tree: Address,
    base_url: str | None,
    site: str | None,
    patterns: str | Sequence[str],
) -> Result | HostsResult[Result]:
    """Call `work` with a tree, its base URL and its site: once, or for each host of a set.

    One host's failure does not stop the others. It raises only if all of them fail.
    """
    if base_url and host_sets.is_set(base_url) != host_sets.is_set(tree):
        raise ConfigError("Write {host} in both the tree and --base-url, or in neither.")
    if not host_sets.is_set(tree):
        return work(tree, base_url, site)

    done: list[HostResult[Result]] = []
    errors: dict[str, SitemapkitError] = {}
    for host in host_sets.hosts_of(tree, patterns):
        own_url, own_site = (each and host_sets.fill(each, host) for each in (base_url, site))
        try:
            done.append(HostResult(host, work(host_sets.fill(tree, host), own_url, own_site), None))
        except SitemapkitError as error:
            errors[host] = error
            done.append(HostResult(host, None, Failure(error.kind, str(error), error.findings)))
    if len(errors) == len(done):
        raise _joined(errors)
    return HostsResult(tuple(done), all(each.result and each.result.ok for each in done))


def _joined(errors: dict[str, SitemapkitError]) -> SitemapkitError:
    first = next(iter(errors.values()))
    if all(str(error) == str(first) for error in errors.values()):
        return first
    kind = type(first) if isinstance(first, AccessError | ConfigError) else SourceError
    lines = (f"{host}: {error}" for host, error in errors.items())
    return kind("\n  ".join(["Every host failed.", *lines]), first.findings)
