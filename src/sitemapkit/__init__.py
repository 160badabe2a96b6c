"""Build, split, read and check sitemaps of any size.

Names load when first used, so that importing the package loads no engine.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitemapkit.api.build import build as build
    from sitemapkit.api.diff import DiffResult as DiffResult
    from sitemapkit.api.diff import diff as diff
    from sitemapkit.api.split import split as split
    from sitemapkit.api.urls import UrlsResult as UrlsResult
    from sitemapkit.api.urls import UrlStream as UrlStream
    from sitemapkit.api.urls import urls as urls
    from sitemapkit.core.errors import ConfigError as ConfigError
    from sitemapkit.core.errors import PublishError as PublishError
    from sitemapkit.core.errors import ShrinkError as ShrinkError
    from sitemapkit.core.errors import SitemapkitError as SitemapkitError
    from sitemapkit.core.errors import SourceError as SourceError
    from sitemapkit.core.fetching import Fetching as Fetching
    from sitemapkit.core.findings import Finding as Finding
    from sitemapkit.core.selectors import Match as Match
    from sitemapkit.core.selectors import Section as Section
    from sitemapkit.pipeline.result import BuildResult as BuildResult

_MODULES = {
    "api.build": ("build",),
    "api.diff": ("diff", "DiffResult"),
    "api.split": ("split",),
    "api.urls": ("urls", "UrlStream", "UrlsResult"),
    "core.errors": ("SitemapkitError", "ConfigError", "SourceError", "PublishError", "ShrinkError"),
    "core.fetching": ("Fetching",),
    "core.findings": ("Finding",),
    "core.selectors": ("Section", "Match"),
    "pipeline.result": ("BuildResult",),
}

if not TYPE_CHECKING:
    __all__ = [name for names in _MODULES.values() for name in names]

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
