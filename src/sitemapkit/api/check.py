"""Find what is wrong with a tree."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import UTC, datetime
from typing import IO, Literal

import polars as pl

from sitemapkit.check import catalogue, fix_list
from sitemapkit.check.audit import Audit
from sitemapkit.check.collector import Collector
from sitemapkit.check.engines import AGENTS
from sitemapkit.check.locations import Locations
from sitemapkit.check.pages import PageChecker, Sampling
from sitemapkit.check.results import CheckFinding, CheckResult
from sitemapkit.check.search_console import messages_for
from sitemapkit.core.addresses import NOWHERE, Address, is_live
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import without_passwords
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import SEVERITIES, Severity
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.spill import Spill
from sitemapkit.output.files import replacing
from sitemapkit.output.tables import write_table
from sitemapkit.read import faults
from sitemapkit.read.batch import Batch
from sitemapkit.read.tree import Tree
from sitemapkit.rules.scope import Scope
from sitemapkit.sections.labels import Sections, matcher
from sitemapkit.sections.selectors import ExcludeRules, Match, SectionRules, parse_selectors
from sitemapkit.sections.trees import TreeLabeller


def check(
    tree: Address,
    *,
    base_url: str | None = None,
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
    URLs that `exclude` picks are counted, and not checked.
    """
    address = os.fspath(tree)
    engines = [name for name in dict.fromkeys(_many(engine)) if name != "google"]
    _check_options(address, engines, fail_on, pages, rate)
    active = catalogue.active(_many(select), _many(ignore), engines)
    verified = Scope.of(NOWHERE, cross_site=cross_site).origins[1:]
    base_url = Scope.of(base_url).base if base_url else None
    fetching = fetching or Fetching()
    fetching = replace(fetching, allow_hosts=[*fetching.allow_hosts, *verified])
    sections = list(sections)
    excluded = matcher(parse_selectors(Match, "exclude", exclude))

    with Spill() as spill:
        collector = Collector(spill, active, keep=(csv, xlsx) != (None, None))
        with Tree(
            address, base_url=base_url, fetching=fetching, found=collector, progress=progress
        ) as opened:
            labeller = TreeLabeller(opened, sections)

            def labels(batch: Batch, urls: pl.Series) -> pl.Series | None:
                is_settled = batch.file.section and (batch.file.document.mark or not sections)
                return None if is_settled else labeller.labels(batch, urls)

            locations = Locations(opened, verified, search_console)
            moment = now.astimezone(UTC) if now else datetime.now(UTC)
            audit = Audit(opened, collector, locations, spill, labels, engines, moment, excluded)
            audit.run()
            _require_an_answer(opened, collector)
            settled = audit.census.sections()
            unchecked = [
                *audit.unchecked(),
                *catalogue.lacking_engine(_many(select), _many(ignore), active),
            ]
            if pages:
                sampling = Sampling(None if pages == "all" else pages, rate, fetching.concurrency)
                page_checker = PageChecker(locations.robots, sampling)
                for found in page_checker.run(
                    audit.url_table, settled, list(audit.origins), progress
                ):
                    collector.add(found)
                unchecked += page_checker.unchecked()
            else:
                where = "" if is_live(address) else " with the live site's address"
                unchecked.append(
                    f"The pages themselves: status, noindex and canonical. Pass --pages N{where}."
                )

        of_file = {
            file.address: file.section
            for file in opened.files
            if file.section and file.document.kind != "sitemapindex"
        }
        findings = _findings(collector, settled, of_file)
        failing = () if fail_on == "never" else SEVERITIES[: SEVERITIES.index(fail_on) + 1]
        result = CheckResult(
            tree=pl.select(without_passwords(pl.lit(address))).item(),
            ok=not any(finding.severity in failing for finding in findings),
            complete=audit.complete,
            files=len(opened.files),
            urls=audit.url_table.starts[-1],
            findings=findings,
            unchecked=tuple(unchecked),
            excluded=audit.excluded,
        )
        if csv is not None:
            rows = fix_list.rows(collector.with_sections(settled, of_file))
            write_table(rows, fix_list.SCHEMA, csv, "csv")
        if xlsx is not None:
            with (
                replacing(xlsx)
                if isinstance(xlsx, str | os.PathLike)
                else nullcontext(xlsx) as file
            ):
                fix_list.write_fix_workbook(result, collector.with_sections(settled, of_file), file)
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


def _require_an_answer(tree: Tree, collector: Collector) -> None:
    """An error page in a sitemap's place is a finding. A server that is not there is not."""
    failures = collector.examples(faults.FILE_UNREAD)
    if not tree.files and failures and not any(x.value.startswith("HTTP ") for x in failures):
        unread = [each for each in collector.findings() if each.rule == faults.FILE_UNREAD.id]
        raise SourceError("No sitemap could be read.", unread)


def _findings(
    collector: Collector, sections: Sections, of_file: Mapping[str, str]
) -> tuple[CheckFinding, ...]:
    findings = [
        CheckFinding(
            rule=rule.id,
            severity=catalogue.severity(rule),
            count=collector.counts[rule],
            message=rule.message,
            advice=rule.advice,
            examples=collector.examples(rule),
            sections=dict(
                sorted(
                    collector.by_section(rule, sections, of_file).items(), key=lambda x: (-x[1], x)
                )
            ),
            console=messages_for(rule),
        )
        for rule in catalogue.check_rules().values()
        if collector.counts[rule]
    ]
    return tuple(sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)))
