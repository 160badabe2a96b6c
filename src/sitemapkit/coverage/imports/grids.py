"""Moved to `bundles`."""

from sitemapkit.coverage.imports.bundles import bundles as bundles
