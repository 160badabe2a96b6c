"""The options that only `build` has."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import tzinfo
from functools import cached_property

from sitemapkit.build.options import PublishOptions
from sitemapkit.build.sources.any import Rows
from sitemapkit.build.sources.inventory import Inventory
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.output.files import require_local
from sitemapkit.robots.disallow import DEFAULT_AGENT
from sitemapkit.rules import dates, hreflang
from sitemapkit.sections.selectors import ExcludeRules, Section, parse_selectors


@dataclass(frozen=True)
class BuildOptions(PublishOptions):
    """Each field is an argument of `build`, and an option in cli/commands/build.py."""

    rows: Rows | None = None
    _: KW_ONLY
    update: Rows | None = None
    remove: Rows | None = None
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
        super().__post_init__()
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
        inventory = Inventory(self.rows, self.sql, self.database, self.section_rules)
        if inventory.is_empty:
            raise ConfigError(
                "Give a list of URLs: sitemapkit build urls.csv, or sources in sitemapkit.toml."
            )
        return inventory
