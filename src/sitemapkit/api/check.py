"""Find what is wrong with a tree."""

import os
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import UTC, datetime
from typing import IO, Literal

import polars as pl

from sitemapkit.check import catalogue, fix_list
from sitemapkit.check.collector import Collector
from sitemapkit.check.engines import AGENTS
from sitemapkit.check.pages import Sampling
from sitemapkit.check.results import CheckResult
from sitemapkit.check.run import Run
from sitemapkit.check.targets import targets
from sitemapkit.check.tree_checks import Options, Seen
from sitemapkit.core.addresses import NOWHERE, Address, is_live
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import without_passwords
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import SEVERITIES, Severity
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.spill import Spill
from sitemapkit.output.files import replacing
from sitemapkit.output.tables import write_table
from sitemapkit.rules.scope import Scope
from sitemapkit.sections.matching import matcher
from sitemapkit.sections.selectors import ExcludeRules, Match, SectionRules, parse_selectors


def check(
    tree: Address,
    *,
    base_url: str | None = None,
    site_url: str | None = None,
    robots: Address | None = None,
    host: str | Sequence[str] = (),
    engine: str | Sequence[str] = (),
    select: str | Sequence[str] = (),
    ignore: str | Sequence[str] = (),
    fail_on: Severity | Literal["never"] = "error",
    cross_site: str | Sequence[str] = (),
    search_console: bool = False,
    pages: int | Literal["all"] = 0,
    rate: float = 2.0,
    sections: SectionRules = (),
    exclude: ExcludeRules = (),
    csv: Address | IO[bytes] | None = None,
    xlsx: Address | IO[bytes] | None = None,
    fetching: Fetching | None = None,
    now: datetime | None = None,
    progress: Progress = silent,
) -> CheckResult:
    """Check every file of a tree, and the tree as a whole.

    `pages` requests that many pages of each section of a live tree, at `rate` a second.
    `csv` and `xlsx` receive every place that breaks a rule; the result has only the first few.
    URLs that `exclude` picks are counted, and not checked. With `{host}` in `tree`, the trees of
    all hosts, or of those that `host` picks, are checked as one set.
    """
    address = os.fspath(tree)
    engines = [name for name in dict.fromkeys(_many(engine)) if name != "google"]
    _check_options(address, engines, fail_on, pages, rate)
    active = catalogue.active(_many(select), _many(ignore), engines)
    trees = targets(address, base_url, site_url, robots, host)
    fetching = fetching or Fetching()
    sampling = Sampling(None if pages == "all" else pages, rate, fetching.concurrency)
    options = Options(
        engines=engines,
        verified=Scope.of(NOWHERE, cross_site=cross_site).origins[1:],
        search_console=search_console,
        sections=list(sections),
        exclude=matcher(parse_selectors(Match, "exclude", exclude)),
        sampling=sampling if pages else None,
        fetching=fetching,
        now=now.astimezone(UTC) if now else datetime.now(UTC),
        progress=progress,
    )
    with Spill() as spill:
        seen = Seen(spill, Collector(spill, active, keep=(csv, xlsx) != (None, None)))
        run = Run(trees, options, seen)
        findings = run.findings()
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        result = CheckResult(
            tree=pl.select(without_passwords(pl.lit(address))).item(),
            ok=not any(finding.severity in failing for finding in findings),
            complete=run.complete,
            files=len(run.files),
            urls=seen.url_table.starts[-1],
            findings=findings,
            unchecked=(
                *run.unchecked(),
                *catalogue.lacking_engine(_many(select), _many(ignore), active),
            ),
            excluded=seen.excluded,
        )
        if csv is not None:
            write_table(fix_list.rows(run.places()), fix_list.SCHEMA, csv, "csv")
        if xlsx is not None:
            with (
                replacing(xlsx)
                if isinstance(xlsx, str | os.PathLike)
                else nullcontext(xlsx) as file
            ):
                fix_list.write_fix_workbook(result, run.places(), file)
    return result


def check_html(result: CheckResult) -> str:
    """Render a result as one HTML file that needs no script and no network."""
    from sitemapkit.output.html import templates

    return templates().get_template("check.html").render(health=result)


def _many(given: str | Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _check_options(
    address: str, engines: Sequence[str], fail_on: str, pages: object, rate: float
) -> None:
    if unknown := set(engines) - AGENTS.keys():
        raise ConfigError(f"No engine {unknown.pop()!r}; there are google, {', '.join(AGENTS)}.")
    if fail_on not in (*SEVERITIES, "never"):
        raise ConfigError(f"--fail-on must be {', '.join(SEVERITIES)} or never.")
    if pages != "all" and not (isinstance(pages, int) and pages >= 0):
        raise ConfigError("--pages must be a number of pages for each section, or all.")
    if not rate > 0:
        raise ConfigError("--rate must be a number of requests a second, above 0.")
    if pages and not is_live(address):
        raise ConfigError(
            "--pages needs a live tree, since a local one never touches the network. "
            "Give the URL of the site or of its sitemap."
        )
