"""A folder in S3, Google Cloud Storage or Azure Blob Storage. Importing this needs obstore."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from obstore.exceptions import GenericError
from obstore.store import ObjectStore, from_url

from sitemapkit.core.errors import ConfigError
from sitemapkit.storage.failures import check_settings, is_cut_off, worded
from sitemapkit.storage.place import Stat

if TYPE_CHECKING:
    from obstore import ObjectMeta, PutMode, UpdateVersion
    from obstore.store import ClientConfig

RETRIES = 5
# R2 and Google allow one write a second to a file, and answer 429 to a quicker one.
FIRST_RETRY = timedelta(seconds=1.1)
SILENCE = timedelta(seconds=10)
LONGEST_TRANSFER = timedelta(minutes=10)
# A .gz sitemap gets no Content-Encoding, or clients would decompress it on the way.
CONTENT_TYPES = {
    ".xml": "application/xml",
    ".gz": "application/gzip",
    ".txt": "text/plain; charset=utf-8",
}


@dataclass(frozen=True)
class Bucket:
    """A `Place`. Credentials come from the environment of the process that uses it."""

    root: str
    """The scheme and the bucket."""
    prefix: str = ""
    """Empty, or ending in a slash."""
    local = None

    @classmethod
    def at(cls, address: str) -> Self:
        """Read an address. Its path is taken letter for letter, as the stores' own tools do."""
        scheme, _, rest = address.partition("://")
        bucket, *folders = rest.split("/")
        if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII) or re.search(r"\?.*=", rest):
            raise ConfigError(
                f"Write the address as {scheme}://BUCKET/FOLDER. Credentials and the endpoint "
                "go in environment variables."
            )
        if {".", ".."} & set(folders) or not rest.isprintable():
            raise ConfigError("A folder in a bucket cannot be . or .., or hold a line break.")
        return cls(f"{scheme.lower()}://{bucket}", "".join(f"{each}/" for each in folders if each))

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.root, self.prefix)  # a client would take its secrets along

    def address(self, name: str = "") -> str:
        return f"{self.root}/{self.prefix}{name}"

    def within(self, name: str) -> "Bucket":
        return Bucket(self.root, f"{self.prefix}{name}/")

    def names(self, prefix: str) -> list[str]:
        return sorted(name for name in self.listing() if name.startswith(prefix))

    def stats(self, names: Iterable[str]) -> dict[str, Stat]:
        names = list(names)
        listing = self.listing() if names else {}
        return {name: listing[name] for name in names if name in listing}

    def listing(self) -> dict[str, Stat]:
        """Describe every file that is directly in the folder."""
        with worded(self.address()):
            found = self._store.list_with_delimiter(self.prefix or None)["objects"]
        return {
            each["path"].removeprefix(self.prefix): Stat(
                each["size"], int(each["last_modified"].timestamp()) * 10**9
            )
            for each in found
            if each["path"].startswith(self.prefix)  # a console's marker for the folder is not
        }

    def read(self, name: str, start: int = 0, size: int | None = None) -> bytes:
        if size is None and not start:
            return self.read_version(name)[0]
        with worded(self.address(name)):
            try:
                end = self._store.head(self.prefix + name)["size"] if size is None else start + size
                return bytes(self._store.get_range(self.prefix + name, start=start, end=end))
            except Exception:  # stores refuse a range that holds no byte, each in its own way
                if size == 0 or self._store.head(self.prefix + name)["size"] <= start:
                    return b""
                raise

    def read_version(self, name: str) -> tuple[bytes, "UpdateVersion"]:
        """Return a file's bytes, and the `mode` that replaces these very bytes."""
        with worded(self.address(name)):
            reply = self._store.get(self.prefix + name)
            version = _version(reply.meta)
            return bytes(reply.bytes()), version

    def stream(self, name: str) -> Iterator[bytes]:
        """Yield a file of any size in chunks."""
        with worded(self.address(name)):
            yield from self._store.get(self.prefix + name).stream(1 << 20)

    def as_it_is(self, name: str) -> "PutMode":
        """Return the `mode` with which a write succeeds only if the file has not changed."""
        try:
            with worded(self.address(name)):
                meta = self._store.head(self.prefix + name)
        except FileNotFoundError:
            return "create"
        return _version(meta)

    def write(self, name: str, content: bytes | Path, mode: "PutMode" = "overwrite") -> None:
        """Store a file in one request: a kill leaves neither half of it nor parts to pay for."""
        data = content.read_bytes() if isinstance(content, Path) else content
        kind = CONTENT_TYPES.get(Path(name).suffix, "application/octet-stream")
        store = self._patient_store if len(data) > 1 << 16 else self._store
        # The next run reads these files back, and Google would serve it a copy up to an hour old.
        caching = "no-store" if name.startswith(".") else "no-cache"
        attributes = {"Content-Type": kind, "Cache-Control": caching}
        put = partial(store.put, attributes=attributes, mode=mode, use_multipart=False)
        with worded(self.address(name)):
            # obstore does not repeat a conditional write whose connection broke, as an idle one
            # may at any time. Ours bear repeating: their callers know their own content.
            for tries_left in reversed(range(3)):  # no retry library: it would log the error
                try:
                    put(self.prefix + name, data)
                    return
                except GenericError as error:
                    if not (tries_left and is_cut_off(error)):
                        raise

    def copy(self, source: str, name: str) -> None:
        """Copy a file within the store, with its content type."""
        with worded(self.address(name)):
            self._patient_store.copy(self.prefix + source, self.prefix + name)

    def delete(self, name: str) -> None:
        """Delete a file, if it is there."""
        with contextlib.suppress(FileNotFoundError), worded(self.address(name)):
            self._store.delete(self.prefix + name)

    def clear(self) -> None:
        with worded(self.address()):
            for chunk in self._store.list(self.prefix, chunk_size=250):
                self._store.delete([each["path"] for each in chunk])

    @cached_property
    def _store(self) -> ObjectStore:
        return self._connect({"read_timeout": SILENCE}, retry_for=SILENCE * 1.5)

    @cached_property
    def _patient_store(self) -> ObjectStore:
        """A store says nothing while it takes a large file."""
        return self._connect({}, retry_for=LONGEST_TRANSFER)

    def _connect(self, options: "ClientConfig", retry_for: timedelta) -> ObjectStore:
        check_settings(self.root[:2])
        with worded(self.address()):
            return from_url(
                self.root,
                client_options={
                    "allow_http": True,  # used only if the user's own endpoint spells it out
                    "default_headers": {"Cache-Control": "no-cache"},
                    "timeout": LONGEST_TRANSFER,
                    **options,
                },
                retry_config={
                    "max_retries": RETRIES,
                    "retry_timeout": retry_for,
                    "backoff": {"init_backoff": FIRST_RETRY, "max_backoff": FIRST_RETRY * 2},
                },
            )


def _version(meta: "ObjectMeta") -> "UpdateVersion":
    """Google's conditions go by the version, and the others' by the tag. obstore takes no None."""
    return {"e_tag": meta["e_tag"] or "", "version": meta["version"] or ""}
