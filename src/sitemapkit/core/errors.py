"""Reasons for being unable to work. Bad data is not one of them: that is a finding."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from sitemapkit.core.findings import Finding


class SitemapkitError(Exception):
    """The job could not be done. The message names the cause and the remedy.

    `kind` is the name that `--format json` gives the error. `counts` holds the numbers behind it.
    Where a `remedy` is given apart, a caller can put its own after the `problem`.
    """

    kind: ClassVar[str] = "internal"

    def __init__(
        self,
        message: str,
        findings: Sequence[Finding] = (),
        *,
        counts: Mapping[str, int] | None = None,
        remedy: str = "",
    ) -> None:
        super().__init__(f"{message} {remedy}" if remedy else message)
        self.problem = message
        self.findings = tuple(findings)
        self.counts = dict(counts or {})


class ConfigError(SitemapkitError):
    """An option or a config key is wrong: change it."""

    kind = "config"


class SourceError(SitemapkitError):
    """The input is missing, unreadable or unfit: fix it, or try again later."""

    kind = "source"


class PublishError(SitemapkitError):
    """The output is busy, full or not ours to change."""

    kind = "publish"


class BusyError(PublishError):
    """Another run is publishing in the same place: try again later."""

    kind = "busy"


class ShrinkError(PublishError):
    """Too many URLs would leave the tree: check the source, or pass `allow_shrink`."""

    kind = "shrink"


class PartialPublishError(PublishError):
    """Publishing stopped midway. The tree is valid and partly new: run again to finish it."""

    kind = "partial"
