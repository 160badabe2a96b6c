"""Four weeks in the shop's life. It calls the public functions, as a user's program would."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

import sitemapkit
from sitemapkit.core.progress import Progress
from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.store import Store
from sitemapkit.demo import evidence, shop
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock
from sitemapkit.demo.yandex import FakeYandex

BUDGETS = (700, 200, 800, 800)  # the calls of each week; they take most of the demo's time
EXPERIMENT = "blog-links"
_CONFIG = f'tree = "public"\nbase-url = "{shop.BASE_URL}"\nstore = "coverage.sqlite"\n'


@dataclass(frozen=True)
class DemoResult:
    """What each command returned, and where the report is.

    `diagnosis` is the coverage of the first week, before the fix that `experiment` tested.
    """

    build: sitemapkit.BuildResult
    status: sitemapkit.StatusResult
    inspections: tuple[sitemapkit.InspectResult, ...]
    imported: sitemapkit.ImportResult
    coverage: sitemapkit.CoverageResult
    report: Path
    diagnosis: sitemapkit.CoverageResult
    experiment: sitemapkit.ExperimentResult


def run(folder: Path, progress: Progress) -> DemoResult:
    """Measure the shop, find why its blog is weak, prove a fix, and report."""
    clock = PassingClock(time.time() - 7 * (shop.WEEKS - 1) * DAY)
    with FakeGoogle(shop.PROPERTY, {}, clock) as google:
        site = _Site(folder, google, clock, progress)
        site.publish(week=0)
        sitemapkit.submit(site.tree, clock=clock, **site.access)
        site.inspect()
        sitemapkit.import_(site.write_evidence(), site=shop.BASE_URL, **site.saved)
        diagnosis = sitemapkit.coverage(site.tree, **site.saved)
        site.fix_half_of_the_blog()

        for week in (1, 2):
            site.publish(week)
            site.inspect()
        experiment = sitemapkit.experiment_stop(EXPERIMENT, **site.saved)
        sitemapkit.note("today", "New page template", section="brands", **site.saved)

        built = site.publish(week=3)
        site.inspect()
        status = sitemapkit.status(site.tree, **site.access)
        assert isinstance(status, sitemapkit.StatusResult)
    site.inspect_yandex()

    files = [site.write_export(), *site.write_evidence()]
    imported = sitemapkit.import_(files, site=shop.BASE_URL, **site.saved)
    result, report = sitemapkit.coverage(site.tree, **site.saved), folder / "report.html"
    health = sitemapkit.check(site.tree, base_url=shop.BASE_URL)
    report.write_text(sitemapkit.coverage_html(result, health), encoding="utf-8")
    runs = tuple(site.inspections)
    return DemoResult(built, status, runs, imported, result, report, diagnosis, experiment)


class _Site:
    """The shop's pages and files. `saved` and `access` are options that many commands take."""

    def __init__(
        self, folder: Path, google: FakeGoogle, clock: PassingClock, progress: Progress
    ) -> None:
        self._folder, self._google, self._clock, self._progress = folder, google, clock, progress
        self._pages, self._week = shop.pages(day_of(time.time())), 0
        self.inspections: list[sitemapkit.InspectResult] = []
        self.tree = folder / "public"
        store, login = folder / "coverage.sqlite", folder / "login.json"
        self.saved: dict[str, Any] = {"store": store, "clock": clock}
        self.access: dict[str, Any] = {"credentials": login, "api": google.url}
        for old in (store, *self.tree.glob("sitemap*.xml*")):
            old.unlink(missing_ok=True)
        with Store(store) as opened:
            opened.mark_as_sample()
        login.write_text(json.dumps(google.login()), "utf-8")
        (folder / "sitemapkit.toml").write_text(_CONFIG, "utf-8")

    def publish(self, week: int) -> sitemapkit.BuildResult:
        """Let time pass until a week, build its sitemaps, and tell Google the pages' states."""
        self._clock.sleep(7 * DAY * (week - self._week))
        self._week = week
        pages, google, source = self._listed(), self._google, self._folder / "urls.csv"
        google.states = {page.url: page.state(week) for page in self._pages}
        google.shown = [page.url for page in pages if page.state(week) == INDEXED][::2]
        google.counts = Counter(page.sitemap for page in pages)
        google.counts[f"{shop.BASE_URL}sitemap.xml"] = len(pages)
        rows = {"loc": [page.loc for page in pages], "lastmod": [page.lastmod for page in pages]}
        pl.DataFrame(rows).write_csv(source)
        return sitemapkit.build(source, base_url=shop.BASE_URL, out=self.tree)

    def inspect(self) -> None:
        """Spend the week's calls to Google."""
        options = {"budget": BUDGETS[self._week], "workers": 2, **self.saved, **self.access}
        self.inspections.append(sitemapkit.inspect(self.tree, progress=self._progress, **options))

    def inspect_yandex(self) -> None:
        """Fetch the status of every page from Yandex."""
        states = {page.url: page.yandex_state(self._week) for page in self._listed()}
        with FakeYandex(shop.BASE_URL, states, self._clock) as yandex:
            access: dict[str, Any] = {"api": yandex.url, "token": yandex.token}
            sitemapkit.inspect(self.tree, engine="yandex", **access, **self.saved)

    def fix_half_of_the_blog(self) -> None:
        """Start the experiment, and link the posts that it lists."""
        output = self._folder / "fix.csv"
        sitemapkit.experiment_start(
            EXPERIMENT, self.tree, section="blog", output=output, **self.saved
        )
        chosen = set(pl.read_csv(output)["loc"])
        self._pages = [page.linked() if page.url in chosen else page for page in self._pages]

    def write_evidence(self) -> list[Path]:
        """Write a crawl of the shop as it is now, and the last week's access log."""
        crawl, log = self._folder / "crawl.csv", self._folder / "access.log.gz"
        evidence.write_crawl(crawl, self._listed(), self._week)
        evidence.write_log(log, self._listed(), day_of(self._clock.now()))
        return [crawl, log]

    def write_export(self) -> Path:
        """Write Search Console's totals for the catalog."""
        catalog, path = f"{shop.BASE_URL}sitemap-catalog.xml", self._folder / "catalog-export.zip"
        pages = [page for page in self._listed() if page.sitemap == catalog]
        shop.write_export(path, catalog, pages, day_of(self._clock.now()))
        return path

    def _listed(self) -> list[shop.Page]:
        return [page for page in self._pages if self._week in page.weeks]
