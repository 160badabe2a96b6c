"""The errors, which are now shared by all engines."""

from sitemapkit.coverage.engines.errors import AccessError, CallError, QuotaError

__all__ = ["AccessError", "CallError", "QuotaError"]
