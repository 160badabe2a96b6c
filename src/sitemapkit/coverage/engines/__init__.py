"""The search engines. To add one, give it a folder here, as `Engine` describes.

Importing this loads no client, so the command line can list the names.
"""

import importlib
import pkgutil

from sitemapkit.core.errors import ConfigError
from sitemapkit.coverage.engines.base import Engine

ENGINES: dict[str, Engine] = {
    folder.name: importlib.import_module(f"{__name__}.{folder.name}").ENGINE
    for folder in pkgutil.iter_modules(__path__)
    if folder.ispkg
}


def engine_named(name: str) -> Engine:
    """Return an engine, or say which ones there are."""
    if name not in ENGINES:
        raise ConfigError(f"`engine` is {' or '.join(ENGINES)}.")
    return ENGINES[name]
