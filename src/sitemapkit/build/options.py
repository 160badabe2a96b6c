"""The options that `build` and `split` share: where and how a tree is published."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import ParamSpec, TypeVar

from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.build.plan.filling import Load
from sitemapkit.core import mark, protocol
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.rules.scope import Scope
from sitemapkit.sections.selectors import SectionRules
from sitemapkit.storage.addresses import place_at
from sitemapkit.storage.place import Place

Fields = ParamSpec("Fields")
Options = TypeVar("Options")
Result = TypeVar("Result")


@dataclass(frozen=True, kw_only=True)
class PublishOptions:
    """Each field is a keyword of both functions, and an option in cli/writing.py."""

    base_url: str
    out: Address
    site_url: str | None = None
    sections: SectionRules = ()
    search_console: bool = False
    cross_site: Sequence[str] = ()
    index_name: str | None = None
    gzip: bool = True
    max_urls: int = protocol.MAX_URLS
    max_bytes: int = protocol.MAX_BYTES
    allow_shrink: bool = False
    dry_run: bool = False
    overwrite: bool = False
    repack: bool = False
    wait: float = 0
    previous: Address | None = None
    update_robots: Address | None = None
    indexnow: IndexNow | None = None
    fetching: Fetching | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        for option, value, most in (
            ("--max-urls", self.max_urls, protocol.MAX_URLS),
            ("--max-bytes", self.max_bytes, protocol.MAX_BYTES),
        ):
            if not 1 <= value <= most:
                raise ConfigError(
                    f"{option} must be from 1 to the protocol's {most:,}, not {value:,}."
                )
        if not self.wait >= 0:
            raise ConfigError("--wait takes a number of seconds, from 0.")
        if self.index_name is not None and not mark.can_be_top_index(self.index_name):
            raise ConfigError(
                "--index-name takes a file's name that ends in .xml or .xml.gz, such as "
                "sitemap_index.xml, and is unlike sitemap-NAME-1.xml. Its folder is --out."
            )
        _ = self.scope, self.now  # a mistake in these is reported before the folder is locked

    @cached_property
    def scope(self) -> Scope:
        """The addresses of the sitemaps and of the pages."""
        return Scope.of(self.base_url, self.search_console, self.cross_site, self.site_url)

    @cached_property
    def now(self) -> datetime:
        """When the run began."""
        epoch = fixed_clock()
        return datetime.now(UTC) if epoch is None else datetime.fromtimestamp(epoch, UTC)

    @property
    def limits(self) -> Load:
        """The most that one file may hold."""
        return Load(self.max_urls, self.max_bytes, protocol.MAX_NEWS)


def signature_of(
    options: Callable[Fields, Options],
) -> Callable[[Callable[[Options], Result]], Callable[Fields, Result]]:
    """Turn a function of one dataclass into a function that takes its fields as arguments."""

    def decorate(function: Callable[[Options], Result]) -> Callable[Fields, Result]:
        @functools.wraps(function)
        def wrapper(*args: Fields.args, **kwargs: Fields.kwargs) -> Result:
            return function(options(*args, **kwargs))

        result = function.__annotations__["return"]
        signature = inspect.signature(options).replace(return_annotation=result)
        types = {name: each.annotation for name, each in signature.parameters.items()}
        wrapper.__annotations__ = types | {"return": result}
        vars(wrapper)["__signature__"] = signature
        return wrapper

    return decorate


def fixed_clock() -> int | None:
    """Return SOURCE_DATE_EPOCH, if it is set."""
    value = os.environ.get("SOURCE_DATE_EPOCH", "").strip()
    if value and not (value.isdecimal() and len(value) <= 11):
        raise ConfigError("SOURCE_DATE_EPOCH must be a whole number of seconds since 1970.")
    return int(value) if value else None


def out_folder(out: Address) -> Place:
    """Refuse a file's name, and an empty one: an unset variable would mean the working folder."""
    if out == "":
        raise ConfigError("--out is empty. Give a folder; the working folder is a dot.")
    place = place_at(out)
    if Path(out).name == mark.TOP_INDEX and not place.names(mark.TOP_INDEX):
        raise ConfigError(f"--out names a folder, not the file {out}. Give the folder above it.")
    return place
