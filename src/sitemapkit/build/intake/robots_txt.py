"""Which robots.txt a build obeys, and on which sites."""

import os
from collections.abc import Callable
from functools import reduce
from operator import or_
from pathlib import Path

import polars as pl

from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.robots.disallow import Disallowed
from sitemapkit.robots.fetch import read_robots
from sitemapkit.rules.scope import Scope


def site_root(scope: Scope) -> str:
    """Return the address of a static site's folder, or of `out` if that is inside it."""
    return scope.pages if len(scope.origins) > 1 else scope.section_base


def disallowed_pages(options: BuildOptions) -> Callable[[pl.Series], pl.Series] | None:
    """Return what picks the URLs that `robots` disallows; by default, a static site's own file."""
    scope, rows = options.scope, options.update if options.is_update else options.rows
    if not (robots := options.robots or _of_static_site(rows)):
        return None
    origins = (
        [each for each in scope.origins if f"{os.fspath(robots)}/".startswith(f"{each}/")]
        or [each for each in scope.origins if scope.site.startswith(f"{each}/")]
        or scope.origins
    )
    rules = read_robots(robots, options.fetching)
    sites = [Disallowed(rules, origin, options.robots_agent) for origin in origins]
    return lambda urls: reduce(or_, (is_disallowed(urls) for is_disallowed in sites))


def _of_static_site(rows: object) -> Path | None:
    for source in rows if isinstance(rows, list | tuple) else [rows]:
        if not isinstance(source, str | os.PathLike) or not os.path.exists(source):  # noqa: PTH110
            return None  # these are rows, and may be millions
        if (robots := Path(source, "robots.txt")).is_file():
            from sitemapkit.build.sources.sites import is_site  # it loads an HTML parser

            if is_site(Path(source)):
                return robots
    return None
