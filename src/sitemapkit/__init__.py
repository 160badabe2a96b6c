"""Build, split, read and check sitemaps of any size.

Names load when first used, so that importing the package loads no engine.
"""

import importlib
import sys
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sitemapkit import spark as spark
    from sitemapkit.api.build import Built as Built
    from sitemapkit.api.build import SourceCount as SourceCount
    from sitemapkit.api.build import build as build
    from sitemapkit.api.check import check as check
    from sitemapkit.api.check import check_html as check_html
    from sitemapkit.api.coverage import coverage as coverage
    from sitemapkit.api.coverage import coverage_csv as coverage_csv
    from sitemapkit.api.coverage import coverage_html as coverage_html
    from sitemapkit.api.demo import DemoResult as DemoResult
    from sitemapkit.api.demo import demo as demo
    from sitemapkit.api.diff import DiffResult as DiffResult
    from sitemapkit.api.diff import diff as diff
    from sitemapkit.api.experiment import ExperimentResult as ExperimentResult
    from sitemapkit.api.experiment import StartResult as StartResult
    from sitemapkit.api.experiment import experiment as experiment
    from sitemapkit.api.experiment import experiment_show as experiment_show
    from sitemapkit.api.experiment import experiment_start as experiment_start
    from sitemapkit.api.experiment import experiment_stop as experiment_stop
    from sitemapkit.api.explain import explain as explain
    from sitemapkit.api.import_ import ImportResult as ImportResult
    from sitemapkit.api.import_ import import_ as import_
    from sitemapkit.api.init import InitResult as InitResult
    from sitemapkit.api.init import init as init
    from sitemapkit.api.inspect import InspectResult as InspectResult
    from sitemapkit.api.inspect import inspect as inspect
    from sitemapkit.api.login import LoginResult as LoginResult
    from sitemapkit.api.login import login as login
    from sitemapkit.api.note import DatedNote as DatedNote
    from sitemapkit.api.note import note as note
    from sitemapkit.api.notify import notify as notify
    from sitemapkit.api.overview import OverviewResult as OverviewResult
    from sitemapkit.api.overview import overview as overview
    from sitemapkit.api.overview import overview_html as overview_html
    from sitemapkit.api.pages import PagesResult as PagesResult
    from sitemapkit.api.pages import pages as pages
    from sitemapkit.api.split import split as split
    from sitemapkit.api.status import StatusResult as StatusResult
    from sitemapkit.api.status import status as status
    from sitemapkit.api.submit import HostsResult as HostsResult
    from sitemapkit.api.submit import SubmitResult as SubmitResult
    from sitemapkit.api.submit import submit as submit
    from sitemapkit.api.urls import UrlsResult as UrlsResult
    from sitemapkit.api.urls import UrlStream as UrlStream
    from sitemapkit.api.urls import urls as urls
    from sitemapkit.build.indexnow.settings import IndexNow as IndexNow
    from sitemapkit.build.indexnow.settings import NotifyResult as NotifyResult
    from sitemapkit.build.result import BuildResult as BuildResult
    from sitemapkit.build.result import HostSummary as HostSummary
    from sitemapkit.check.results import CheckFinding as CheckFinding
    from sitemapkit.check.results import CheckResult as CheckResult
    from sitemapkit.check.results import Explanation as Explanation
    from sitemapkit.core.errors import BusyError as BusyError
    from sitemapkit.core.errors import ConfigError as ConfigError
    from sitemapkit.core.errors import PartialPublishError as PartialPublishError
    from sitemapkit.core.errors import PublishError as PublishError
    from sitemapkit.core.errors import ShrinkError as ShrinkError
    from sitemapkit.core.errors import SitemapkitError as SitemapkitError
    from sitemapkit.core.errors import SourceError as SourceError
    from sitemapkit.core.fetching import Fetching as Fetching
    from sitemapkit.core.findings import Finding as Finding
    from sitemapkit.coverage.engines.errors import AccessError as AccessError
    from sitemapkit.coverage.results import CoverageResult as CoverageResult
    from sitemapkit.coverage.results import SectionCoverage as SectionCoverage
    from sitemapkit.sections.selectors import Match as Match
    from sitemapkit.sections.selectors import Section as Section

_MODULES = {
    "api.pages": ("pages", "PagesResult"),
    "api.overview": ("overview_html", "overview", "OverviewResult"),
    "api.note": ("note", "DatedNote"),
    "api.experiment": (
        "experiment",
        "experiment_start",
        "experiment_show",
        "experiment_stop",
        "ExperimentResult",
        "StartResult",
    ),
    "api.build": ("SourceCount", "build", "Built"),
    "api.coverage": ("coverage", "coverage_csv", "coverage_html"),
    "api.demo": ("demo", "DemoResult"),
    "api.check": ("check", "check_html"),
    "api.explain": ("explain",),
    "api.init": ("init", "InitResult"),
    "check.results": ("CheckResult", "CheckFinding", "Explanation"),
    "api.diff": ("diff", "DiffResult"),
    "api.import_": ("import_", "ImportResult"),
    "api.inspect": ("inspect", "InspectResult"),
    "api.login": ("login", "LoginResult"),
    "api.notify": ("notify",),
    "api.split": ("split",),
    "api.status": ("status", "StatusResult"),
    "api.submit": ("HostsResult", "submit", "SubmitResult"),
    "api.urls": ("urls", "UrlStream", "UrlsResult"),
    "core.errors": (
        "SitemapkitError",
        "ConfigError",
        "SourceError",
        "PublishError",
        "BusyError",
        "ShrinkError",
        "PartialPublishError",
    ),
    "core.fetching": ("Fetching",),
    "core.findings": ("Finding",),
    "sections.selectors": ("Section", "Match"),
    "coverage.results": ("CoverageResult", "SectionCoverage"),
    "build.indexnow.settings": ("IndexNow", "NotifyResult"),
    "build.result": (
        "HostSummary",
        "BuildResult",
    ),
    "coverage.engines.errors": ("AccessError",),
}

if not TYPE_CHECKING:
    __all__ = [name for names in _MODULES.values() for name in names]

    def __getattr__(name: str) -> object:
        if name == "spark":
            return importlib.import_module(f"{__name__}.spark")
        for module, names in _MODULES.items():
            if name in names:
                return _load(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def _load(module: str, name: str) -> object:
        from sitemapkit.core import allocator, forks

        allocator.prefer_reuse()
        if module.startswith("api."):  # importing these already runs Polars
            forks.refuse_broken_fork()
        found = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        if isinstance(found, FunctionType):
            found = forks.checked(found)
            found.__module__ = __name__  # so that it can be pickled for another process
        globals()[name] = found
        return found

    def __dir__() -> list[str]:
        return __all__

    class _Package(ModuleType):
        """Keeps `sitemapkit.build` a function when Python imports the folder of the same name."""

        def __setattr__(self, name: str, value: object) -> None:
            if not (name in __all__ and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

    sys.modules[__name__].__class__ = _Package
