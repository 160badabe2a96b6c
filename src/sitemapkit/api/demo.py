"""The whole loop on an invented shop, with no network and no account."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from sitemapkit.api.build import build
from sitemapkit.api.check import check
from sitemapkit.api.coverage import coverage, coverage_html
from sitemapkit.api.import_ import ImportResult, import_
from sitemapkit.api.inspect import InspectResult, inspect
from sitemapkit.api.status import StatusResult, status
from sitemapkit.api.submit import submit
from sitemapkit.build.result import BuildResult
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.results import CoverageResult
from sitemapkit.coverage.store import Store
from sitemapkit.demo import shop
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock

BUDGET = 900
_NOTICE = "SAMPLE-DATA.txt"


@dataclass(frozen=True)
class DemoResult:
    """What each command returned, and where the report is."""

    build: BuildResult
    status: StatusResult
    inspections: tuple[InspectResult, ...]
    imported: ImportResult
    coverage: CoverageResult
    report: Path


def demo(folder: Address = "sitemapkit-demo", *, progress: Progress = silent) -> DemoResult:
    """Build and inspect a changing shop for four weeks, then import and report, in `folder`."""
    folder = Path(folder)
    if any(folder.glob("*")) and not (folder / _NOTICE).exists():
        raise ConfigError(f"{folder} holds files that the demo did not write. Run it elsewhere.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTICE).write_text(
        "Everything here is invented. `sitemapkit demo` rewrites it.\n", "utf-8"
    )
    tree, store, login = folder / "public", folder / "coverage.sqlite", folder / "login.json"
    for old in (store, *tree.glob("sitemap*.xml*")):
        old.unlink(missing_ok=True)
    with Store(store) as saved:
        saved.mark_as_sample()

    today = day_of(time.time())
    every_page = shop.pages(today)
    clock = PassingClock(time.time() - 7 * (shop.WEEKS - 1) * DAY)
    with FakeGoogle(shop.PROPERTY, {}, clock) as google:
        login.write_text(json.dumps(google.login()), "utf-8")
        access: dict[str, Any] = {"credentials": login, "api": google.url}
        runs = []
        for week in range(shop.WEEKS):
            clock.sleep(7 * DAY if week else 0)
            pages = [page for page in every_page if week in page.weeks]
            rows = {"loc": [p.loc for p in pages], "lastmod": [p.lastmod for p in pages]}
            pl.DataFrame(rows).write_csv(folder / "urls.csv")
            built = build(folder / "urls.csv", base_url=shop.BASE_URL, out=tree)
            google.states = {page.url: page.state(week) for page in pages}
            google.shown = [url for url, state in google.states.items() if state == INDEXED][::2]
            google.counts = Counter(_sitemap(page) for page in pages)
            google.counts[f"{shop.BASE_URL}sitemap.xml"] = len(pages)
            if not week:
                submit(tree, clock=clock, **access)
            options = {"store": store, "budget": BUDGET, "workers": 4, **access}
            runs.append(inspect(tree, clock=clock, progress=progress, **options))
        standing = status(tree, **access)
        assert isinstance(standing, StatusResult)

    catalog, export = f"{shop.BASE_URL}sitemap-catalog.xml", folder / "catalog-export.zip"
    shop.write_export(export, catalog, [p for p in pages if _sitemap(p) == catalog], today)
    imported = import_(export, store=store, clock=clock)
    result, report = coverage(tree, store=store, clock=clock), folder / "report.html"
    health = check(tree, base_url=shop.BASE_URL)
    report.write_text(coverage_html(result, health), encoding="utf-8")
    return DemoResult(built, standing, tuple(runs), imported, result, report)


def _sitemap(page: shop.Page) -> str:
    return f"{shop.BASE_URL}sitemap-{page.loc.split('/')[4]}.xml"
