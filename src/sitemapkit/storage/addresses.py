"""Tells where an address leads."""

import os
from pathlib import Path

from sitemapkit.storage.disk import Disk
from sitemapkit.storage.place import Place


def place_at(address: str | os.PathLike[str]) -> Place:
    """Return the folder at an address."""
    return Disk(Path(address))
