"""Reasons for being unable to work. Bad data is not one of them: that is a finding."""

from collections.abc import Sequence

from sitemapkit.core.findings import Finding


class SitemapkitError(Exception):
    """The job could not be done. The message names the cause and the remedy."""

    def __init__(self, message: str, findings: Sequence[Finding] = ()) -> None:
        super().__init__(message)
        self.findings = tuple(findings)


class ConfigError(SitemapkitError):
    """An option or a config key is wrong: change it."""


class SourceError(SitemapkitError):
    """The input is missing, unreadable or unfit: mend it, or try again later."""


class PublishError(SitemapkitError):
    """The output is busy, full or not ours to change."""


class ShrinkError(PublishError):
    """Too many URLs would leave the tree: check the source, or pass `allow_shrink`."""
