"""The evidence, in one private SQLite file that serves any number of sites."""

from sitemapkit.coverage.store.location import private_folder, store_path
from sitemapkit.coverage.store.rows import Export, Figure, Observation, StoredExport
from sitemapkit.coverage.store.store import Store

__all__ = [
    "Export",
    "Figure",
    "Observation",
    "Store",
    "StoredExport",
    "private_folder",
    "store_path",
]
