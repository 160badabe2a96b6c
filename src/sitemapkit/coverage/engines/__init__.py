"""The search engines. To add one, give it a folder here and an entry in `ENGINES`.

Importing this loads no client, so the command line can list the names.
"""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sitemapkit.core.errors import ConfigError

if TYPE_CHECKING:
    from sitemapkit.coverage.inspection import Request
    from sitemapkit.coverage.results import InspectResult


@dataclass(frozen=True)
class Engine:
    """`how_to_measure` completes "Next step: …", and `reasons` words the engine's codes.

    `inspector` names the module in this folder whose `inspect(request)` asks the engine's API.
    """

    name: str
    title: str
    how_to_measure: str
    inspector: str | None = None
    reasons: Mapping[str, str] = field(default_factory=dict)

    def inspect(self, request: "Request") -> "InspectResult":
        """Ask the engine about a tree, and save its answers."""
        if self.inspector is None:
            raise ConfigError(f"{self.title} cannot be inspected. Instead, {self.how_to_measure}.")
        module = importlib.import_module(f"{__name__}.{self.inspector}")
        result: InspectResult = module.inspect(request)
        return result


_GOOGLE = Engine(
    "google",
    "Google",
    "run sitemapkit inspect, or import a Page indexing export for each section",
    inspector="google.inspection",
)
_YANDEX = Engine(
    "yandex",
    "Yandex",
    "in Yandex Webmaster, download all pages under Indexing > Searchable pages, and import them",
    reasons={
        **dict.fromkeys(("UNKNOWN_URL", "NOTHING_FOUND"), "Unknown to the robot"),
        **dict.fromkeys(("LOW_DEMAND", "LOW_QUALITY", "BAD_QUALITY"), "Low-value or low-demand"),
        **dict.fromkeys(("PARSE_ERROR", "PARSER_ERROR"), "Content could not be read"),
        **dict.fromkeys(("NO_INDEX", "META_NO_INDEX"), "Excluded by a noindex tag"),
        **dict.fromkeys(("ROBOTS_TXT_ERROR", "ROBOTS_URL_ERROR"), "Disallowed in robots.txt"),
        "ROBOTS_HOST_ERROR": "Site disallowed in robots.txt",
        "DUPLICATE": "Duplicate page",
        "NOT_CANONICAL": "Non-canonical page",
        "CLEAN_PARAMS": "Excluded by Clean-param",
        "NOT_MAIN_MIRROR": "On a secondary mirror",
        "HTTP_ERROR": "HTTP error",
        "HOST_ERROR": "Server could not be reached",
        "REDIRECT_NOTSEARCHABLE": "Redirect",
        "OTHER": "No recent data",
    },
)
ENGINES = {engine.name: engine for engine in (_GOOGLE, _YANDEX)}


def engine_named(name: str) -> Engine:
    """Return an engine, or say which ones there are."""
    if name not in ENGINES:
        raise ConfigError(f"`engine` is {' or '.join(ENGINES)}.")
    return ENGINES[name]
