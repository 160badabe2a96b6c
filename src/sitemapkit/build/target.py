"""Where and how a tree is published."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.build.plan.filling import Load
from sitemapkit.core import mark, protocol
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress
from sitemapkit.rules.scope import Scope
from sitemapkit.storage.addresses import place_at
from sitemapkit.storage.place import Place


@dataclass(frozen=True, kw_only=True)
class Target:
    """The options that `build` and `split` share."""

    scope: Scope
    out: Place
    gzip: bool
    max_urls: int
    max_bytes: int
    allow_shrink: bool
    dry_run: bool
    overwrite: bool
    repack: bool
    previous: Address | None
    update_robots: Address | None
    indexnow: IndexNow | None
    fetching: Fetching | None
    progress: Progress

    def __post_init__(self) -> None:
        for option, value, most in (
            ("--max-urls", self.max_urls, protocol.MAX_URLS),
            ("--max-bytes", self.max_bytes, protocol.MAX_BYTES),
        ):
            if not 1 <= value <= most:
                raise ConfigError(
                    f"{option} must be from 1 to the protocol's {most:,}, not {value:,}."
                )
        fixed_clock()

    @property
    def base_url(self) -> str:
        """The public address of `out`."""
        return self.scope.base

    @property
    def limits(self) -> Load:
        """The most that one file may hold."""
        return Load(self.max_urls, self.max_bytes, protocol.MAX_NEWS)


def fixed_clock() -> int | None:
    """Return SOURCE_DATE_EPOCH, if it is set."""
    value = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if value and not (value.isdecimal() and len(value) <= 11):
        raise ConfigError("SOURCE_DATE_EPOCH must be a whole number of seconds since 1970.")
    return int(value) if value else None


def now() -> datetime:
    """Return the time of the run."""
    epoch = fixed_clock()
    return datetime.now(UTC) if epoch is None else datetime.fromtimestamp(epoch, UTC)


def out_folder(out: Address) -> Place:
    """Refuse a file's name, and an empty one: an unset variable would mean the working folder."""
    if out == "":
        raise ConfigError("--out is empty. Give a folder; the working folder is a dot.")
    place = place_at(out)
    if Path(out).name == mark.TOP_INDEX and not place.names(mark.TOP_INDEX):
        raise ConfigError(f"--out names a folder, not the file {out}. Give the folder above it.")
    return place
