"""What `overview` returns."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from sitemapkit.coverage.results import Change, Method

Scope = Literal["sitemaps", "site", "parts", "urls"]


@dataclass(frozen=True)
class PartSummary:
    """The share of one sitemap or section, where no total is known."""

    name: str
    urls: int
    share: float
    date: datetime.date


@dataclass(frozen=True)
class EngineSummary:
    """The latest figures of one site in one search engine. None means unknown.

    | `scope` | What is known |
    |---|---|
    | `sitemaps` | The total of the site's sitemaps, as `coverage` gives it |
    | `site` | An export's share of all pages that the engine knows, in the sitemaps or not |
    | `parts` | No total, only the `parts` |
    | `urls` | Lists of URLs, which give no share until `coverage` compares them with the tree |

    `date` is that of the newest evidence, which is `age_days` old. `dropped` names what really
    fell: sections, sitemaps or `total`. It is `outdated` if files were imported after the figures
    were made, `expired` if its inspections are too old to give a share, and not `complete` if some
    sitemaps could not be read.
    """

    scope: Scope
    method: Method
    date: datetime.date | None = None
    age_days: int | None = None
    urls: int | None = None
    indexed: int | None = None
    share: float | None = None
    low: float | None = None
    high: float | None = None
    change: Change | None = None
    dropped: tuple[str, ...] = ()
    parts: tuple[PartSummary, ...] = ()
    outdated: bool = False
    expired: bool = False
    complete: bool = True


@dataclass(frozen=True)
class SiteSummary:
    """`engines` has the engines with evidence, by name. `fell` is true after any real fall.

    `site` is empty for exports that name no site.
    """

    site: str
    fell: bool
    engines: Mapping[str, EngineSummary]


@dataclass(frozen=True)
class OverviewResult:
    """The sites, real falls first. `engines` names those that any site has evidence from."""

    date: datetime.date
    engines: tuple[str, ...]
    sites: tuple[SiteSummary, ...]
    sample_data: bool
