"""The options that only `build` has."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import tzinfo
from functools import cached_property
from typing import Any, Self

from sitemapkit.build.options import PublishOptions
from sitemapkit.build.sources.any import Files, Rows
from sitemapkit.build.sources.inventory import Inventory, names_database
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.core.addresses import NOWHERE, Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.host_sets import PLACEHOLDER, fill, host_patterns, is_set
from sitemapkit.output.files import require_local
from sitemapkit.robots.disallow import DEFAULT_AGENT
from sitemapkit.rules import dates, hreflang
from sitemapkit.rules.scope import HostsScope, Scope
from sitemapkit.sections.selectors import ExcludeRules, Section, parse_selectors

_SAMPLE_HOST = "host.invalid"
_ADDRESSES = ("out", "base_url", "site_url", "robots", "update_robots", "previous")


@dataclass(frozen=True)
class BuildOptions(PublishOptions):
    """Each field is an argument of `build`, and an option in cli/commands/build.py."""

    rows: Rows | None = None
    _: KW_ONLY
    update: Rows | None = None
    remove: Rows | None = None
    only: str | Sequence[str] = ()
    host: str | Sequence[str] = ()
    lastmod_from_content: bool = False
    sql: str | Sequence[str] = ()
    database: Address | None = None
    columns: Mapping[str, str | int | None] | None = None
    encoding: str | None = None
    sheets: str | Sequence[str] = ()
    date_format: str | None = None
    strip_params: str | Sequence[str] = ()
    robots: Address | None = None
    robots_agent: str = DEFAULT_AGENT
    x_default: str | None = None
    split_languages: bool = False
    exclude: ExcludeRules = ()
    timezone: str | tzinfo | None = None
    rejects: Address | None = None
    strict: bool = False
    may_be_empty: Address | Sequence[Address] = ()

    def __post_init__(self) -> None:
        self._check_hosts()
        super().__post_init__()
        if self.only and (self.is_update or not all(self.only_sections)):
            raise ConfigError("--only takes a section's name and its whole list, and no --update.")
        if isinstance(self.rows, Distributed) and (self.only or self.has_many_hosts):
            raise ConfigError(
                "Spark builds one whole tree: it takes neither `only` nor {host}. Write the rows "
                "to Parquet, and give that to sitemapkit.build."
            )
        dates.check_timezone(dates.zone_name(self.timezone))
        if self.update is not None and not self.is_update:
            raise ConfigError("Give either the whole list or --update, not both.")
        if (code := self.x_default) and not hreflang.is_code(code):
            raise ConfigError(f"--x-default takes a language, such as en or en-GB, not {code!r}.")
        if self.rejects is not None:
            require_local(self.rejects)

    @property
    def is_update(self) -> bool:
        """True if the run changes the published tree without the whole list."""
        has_list = self.rows is not None or bool(self.sql)
        return not has_list and (self.update is not None or self.remove is not None)

    @property
    def only_sections(self) -> list[str]:
        """The sections that `only` names."""
        names = [self.only] if isinstance(self.only, str) and self.only else self.only
        return list(dict.fromkeys(name.strip() for name in names))

    @property
    def has_many_hosts(self) -> bool:
        """True if each host gets a tree of its own."""
        return is_set(self.out)

    @cached_property
    def scope(self) -> Scope:
        """The addresses of the sitemaps and of the pages. For many hosts, it has none yet."""
        if not self.has_many_hosts:
            return Scope.of(self.base_url, self.search_console, self.cross_site, self.site_url)
        scope = self.sample_scope
        scheme, _, host, _ = scope.pages.split("/", 3)
        if host != _SAMPLE_HOST:
            raise ConfigError("With {host}, --site-url is the host itself: https://{host}/.")
        origin = f"{scheme}//{host}"
        own = next(each for each in scope.prefixes if each.startswith(f"{origin}/"))
        nowhere = NOWHERE.replace("https:", scheme)
        return HostsScope(nowhere, (origin,), folder=own.removeprefix(origin))

    @cached_property
    def sample_scope(self) -> Scope:
        """The scope of a made-up host, which shows what those of all hosts have in common."""
        return self.for_host(_SAMPLE_HOST).scope

    def for_host(self, host: str) -> Self:
        """Return the options for one host's tree. On a CDN, its pages are at the host's root."""
        given = {name: getattr(self, name) for name in _ADDRESSES}
        scheme, _, rest = self.base_url.partition("://")
        if self.site_url is None and rest.partition("/")[0] != PLACEHOLDER:
            given["site_url"] = f"{scheme}://{PLACEHOLDER}/"
        filled: dict[str, Any] = {name: each and fill(each, host) for name, each in given.items()}
        options = replace(self, host=(), **filled)
        vars(options)["now"] = self.now
        return options

    def _check_hosts(self) -> None:
        if not self.has_many_hosts:
            if self.host or any(is_set(getattr(self, name)) for name in _ADDRESSES):
                raise ConfigError(
                    "--host and {host} are for a tree on each host, so --out must hold {host} "
                    "too, as in public/{host}."
                )
            return
        host_patterns(self.host)
        for option, value in (("--base-url", self.base_url), ("--previous", self.previous)):
            if value is not None and not is_set(value):
                raise ConfigError(f"--out holds {PLACEHOLDER}, so {option} must hold it too.")
        if self.cross_site:
            raise ConfigError("With {host}, say which sites are yours by --host, not --cross-site.")

    @cached_property
    def section_rules(self) -> list[Section]:
        """The `sections`, parsed."""
        return parse_selectors(Section, "sections", self.sections, queries=True)

    def source(self) -> Inventory | Distributed:
        """Return where the rows come from."""
        if self.is_update:
            return Inventory(self.update)
        if isinstance(self.rows, Distributed):
            if self.sql or any(each.sql for each in self.section_rules):
                raise ConfigError(
                    "Give either a DataFrame or queries. Spark can add their rows to it."
                )
            return self.rows
        inventory = Inventory(*self._wanted_sources())
        if inventory.is_empty:
            raise ConfigError(
                "Give a list of URLs: sitemapkit build urls.csv, or sources in sitemapkit.toml."
            )
        return inventory

    def _wanted_sources(
        self,
    ) -> tuple[Rows | None, str | Sequence[str], Address | None, list[Section]]:
        """`only` skips other sections' queries, and all else if its sections are only queries."""
        rows, chosen = self.rows, self.only_sections
        if not chosen:
            return rows, self.sql, self.database, self.section_rules
        rules = [each for each in self.section_rules if each.name.strip() in chosen]
        queried = {each.name.strip() for each in rules if each.sql}
        if queried != set(chosen) or any(each.patterns() for each in rules):
            return rows, self.sql, self.database, rules
        if isinstance(rows, str | os.PathLike):
            rows = Files([os.fspath(rows)])
        databases = Files(filter(names_database, rows)) if isinstance(rows, Files) else None
        return databases or None, (), self.database, rules
