"""Tells where an address leads."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.storage.disk import Disk
from sitemapkit.storage.place import Place

if TYPE_CHECKING:
    from sitemapkit.storage.bucket import Bucket

_BUCKET = re.compile(r"(?i)(?:s3|gs|az)://")
_SCHEME = re.compile(r"(?i)[a-z][a-z0-9+]+:/")  # one letter is a Windows drive


def is_stored(address: Address) -> bool:
    """Tell whether an address is in object storage."""
    return bool(_BUCKET.match(os.fspath(address)))


def bucket_at(address: str) -> "Bucket":
    """Return the folder at an address in object storage."""
    try:
        from sitemapkit.storage.bucket import Bucket
    except ImportError:
        raise ConfigError(
            "Object storage needs a library. Install sitemapkit with its extra [cloud], "
            "or run: pip install obstore"
        ) from None
    return Bucket.at(address)


def place_at(address: Address) -> Place:
    """Return the folder at an address."""
    address = os.fspath(address)
    if is_stored(address):
        return bucket_at(address)
    if scheme := _SCHEME.match(address):  # the rest is never quoted: it may hold a password
        raise ConfigError(
            f"Cannot write to an address that starts with {scheme[0]}. Give a path, or text that "
            "starts with s3://, gs:// or az://."
        )
    return Disk(Path(address))


def file_at(address: Address) -> tuple[Place, str]:
    """Return the folder that holds a file, and the file's name."""
    address = os.fspath(address)
    is_whole_bucket = is_stored(address) and address.count("/") == 2
    folder, name = (address, "") if is_whole_bucket else os.path.split(address)
    return place_at(folder), name
