"""The old home of `rules.entries`."""

from sitemapkit.rules import fields, locs
from sitemapkit.rules.entries import EXAMPLE_BASE_URL, entry_rules

__all__ = ["EXAMPLE_BASE_URL", "RULES", "fields", "locs"]

RULES = [r for name in ("loc", "lastmod", "changefreq", "priority") for r in entry_rules(name)]
