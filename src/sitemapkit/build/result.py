"""What `build` and `split` return. Importing this loads no engine."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from sitemapkit.build.indexnow.settings import NotifyResult
from sitemapkit.core.findings import Finding


@dataclass(frozen=True)
class SectionChanges:
    """How a section differs between two trees. A URL can be both changed and moved."""

    name: str
    urls: int
    added: int
    removed: int
    changed: int
    moved: int


@dataclass(frozen=True)
class SectionSummary(SectionChanges):
    """A section as it is now. `bytes` is its size on disk; in a dry run, uncompressed."""

    files: int
    bytes: int
    indexes: tuple[str, ...]


@dataclass(frozen=True)
class HostSummary:
    """One host's tree. A host whose tree was deleted has no `indexes`."""

    name: str
    urls: int
    sections: tuple[SectionSummary, ...]
    indexes: tuple[str, ...]
    submit: tuple[str, ...]


@dataclass(frozen=True)
class BuildResult:
    """`rows` is always the sum of `written`, `duplicates`, `excluded` and `rejected`."""

    rows: int
    written: int
    duplicates: int
    excluded: int
    rejected: int
    sections: tuple[SectionSummary, ...]
    indexes: tuple[str, ...]
    """The addresses for robots.txt."""
    submit: tuple[str, ...]
    """The addresses to submit in Search Console."""
    files_written: tuple[str, ...]
    files_removed: tuple[str, ...]
    had_previous: bool
    dry_run: bool
    findings: tuple[Finding, ...]
    indexnow: NotifyResult | None = field(default=None, kw_only=True)
    """What was sent, if that was asked for. Its findings are among the run's."""
    files_obsolete: tuple[str, ...] = field(default=(), kw_only=True)
    """The files of another tool that nothing lists now that its index has been taken over."""
    hosts: tuple[HostSummary, ...] = field(default=(), kw_only=True)
    """With `{host}`, each host's part. The other fields are then the sums over all hosts."""
    timings: Mapping[str, float] = field(default_factory=dict, kw_only=True, compare=False)
    """The seconds that each stage took, and their `total`."""

    @property
    def ok(self) -> bool:
        """True if no row was faulty, nothing was unread and no notice failed."""
        return all(finding.severity != "error" for finding in self.findings)
