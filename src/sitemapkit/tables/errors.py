"""Errors whose remedy depends on the command that reads the table."""

from sitemapkit.core.errors import SourceError


class EncodingError(SourceError):
    """The bytes are not text in the encoding that was assumed."""


class NoHeaderError(SourceError):
    """Without a header, the rows can be read in more than one way."""
