"""Build, split, read and check sitemaps of any size.

Names load when first used, so that importing the package loads no engine.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitemapkit.api.urls import UrlsResult as UrlsResult
    from sitemapkit.api.urls import UrlStream as UrlStream
    from sitemapkit.api.urls import urls as urls

_MODULES = {
    "api.urls": ("urls", "UrlStream", "UrlsResult"),
}
__all__ = [name for names in _MODULES.values() for name in names]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
