"""Turn lists of URLs into sitemaps by section, under indexes."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path

import polars as pl

from sitemapkit.build.distributed import Distributed
from sitemapkit.build.duplicates import merge_duplicates
from sitemapkit.build.finishing import finish
from sitemapkit.build.hreflang import languages
from sitemapkit.build.hreflang.alternates import Alternates, Notes
from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.build.intake import Intake, declare, take
from sitemapkit.build.refresh import expire_news
from sitemapkit.build.result import BuildResult
from sitemapkit.build.robots_rules import disallowed_pages, site_root
from sitemapkit.build.run import Run, running
from sitemapkit.build.sources.any import Rows, read_rows
from sitemapkit.build.sources.cut_rows import refuse_cut_urls
from sitemapkit.build.sources.inventory import Inventory
from sitemapkit.build.target import Target, out_folder
from sitemapkit.build.target import now as target_now
from sitemapkit.build.update import UrlSet, carry_over
from sitemapkit.build.xml import entries
from sitemapkit.core import protocol, table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.output.files import refuse_overwriting, replacing, require_local, spreadsheet_safe
from sitemapkit.read.batch import Batch
from sitemapkit.robots.disallow import DEFAULT_AGENT
from sitemapkit.rules import dates, exclusions, hreflang
from sitemapkit.rules.day_order import DayOrder
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import REJECTING, Screen
from sitemapkit.sections.labels import Labeller, matcher
from sitemapkit.sections.selectors import (
    ExcludeRules,
    Match,
    Section,
    SectionRules,
    parse_selectors,
)
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.columns import Columns, SourceColumns


@dataclass(frozen=True)
class Built(BuildResult):
    """What `build` returns: also which columns of each source it used."""

    columns: tuple[SourceColumns, ...]


def build(
    rows: Rows | None = None,
    *,
    base_url: str,
    out: Address,
    site_url: str | None = None,
    update: Rows | None = None,
    remove: Rows | None = None,
    sql: str | Sequence[str] = (),
    database: Address | None = None,
    columns: Mapping[str, str | int | None] | None = None,
    encoding: str | None = None,
    sheets: str | Sequence[str] = (),
    date_format: str | None = None,
    robots: Address | None = None,
    robots_agent: str = DEFAULT_AGENT,
    x_default: str | None = None,
    split_languages: bool = False,
    sections: SectionRules = (),
    exclude: ExcludeRules = (),
    timezone: str | tzinfo | None = None,
    search_console: bool = False,
    cross_site: Sequence[str] = (),
    rejects: Address | None = None,
    strict: bool = False,
    may_be_empty: Address | Sequence[Address] = (),
    gzip: bool = True,
    max_urls: int = protocol.MAX_URLS,
    max_bytes: int = protocol.MAX_BYTES,
    allow_shrink: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    repack: bool = False,
    previous: Address | None = None,
    update_robots: Address | None = None,
    indexnow: IndexNow | None = None,
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> Built:
    """Publish `rows` as sitemaps in `out`, whose public address is `base_url`.

    `rows`, `update` and `remove` each take a SOURCE, a frame, a dict of columns, or an iterable
    of paths, frames, URLs, mappings or tuples.
    Without `rows` or a query, the other two change the published tree.
    `columns` maps a field to a column's name or number, or to None to leave it out. The rest
    are the command's options.
    If it raises, the published tree is valid, and unchanged unless the error is a
    `PartialPublishError`.
    """
    timezone = dates.zone_name(timezone)
    named = parse_selectors(Section, "sections", sections, queries=True)
    is_delta = rows is None and not sql and (update is not None or remove is not None)
    if update is not None and not is_delta:
        raise ConfigError("Give either the whole list or --update, not both.")
    cluster, rows = (rows, None) if isinstance(rows, Distributed) else (None, rows)
    if cluster and (sql or any(each.sql for each in named)):
        raise ConfigError("Give either a DataFrame or queries. Spark can add their rows to it.")
    inventory = Inventory(update) if is_delta else Inventory(rows, sql, database, named)
    if inventory.is_empty and not (is_delta or cluster):
        raise ConfigError(
            "Give a list of URLs: sitemapkit build urls.csv, or sources in sitemapkit.toml."
        )
    if x_default and not hreflang.is_code(x_default):
        raise ConfigError(f"--x-default takes a language, such as en or en-GB, not {x_default!r}.")
    if rejects is not None:
        require_local(rejects)
    scope, now = Scope.of(base_url, search_console, cross_site, site_url), target_now()
    screen = Screen(replace(scope, implied_site=""), timezone, now)
    disallowed = disallowed_pages(
        robots, robots_agent, update if is_delta else rows, scope, fetching
    )
    excluded = matcher(parse_selectors(Match, "exclude", exclude))
    target = Target(
        scope=scope,
        out=out_folder(out),
        gzip=gzip,
        max_urls=max_urls,
        max_bytes=max_bytes,
        allow_shrink=allow_shrink,
        dry_run=dry_run,
        overwrite=overwrite,
        repack=repack,
        previous=previous,
        update_robots=update_robots,
        indexnow=indexnow,
        fetching=fetching,
        progress=progress,
    )
    with running(target, keep_faults=rejects is not None, cluster=cluster) as run:
        reading = Reading(
            columns=Columns(columns),
            encoding=encoding,
            sheets=[sheets] if isinstance(sheets, str) else sheets,
            base_url=site_root(scope),
            out=target.out.local,
            fetching=fetching,
            faults=run.faults,
        )
        gone = list(_removals(remove, Screen(scope), reading)) if remove is not None else []
        empty_removals = reading.empty
        removals = UrlSet(gone)
        run.removals = removals.keys

        def excludes(urls: pl.Series) -> pl.Series:
            named = removals.contains(urls)
            return named | excluded.first(urls).is_not_null() if excluded else named

        alternates = Alternates(run.ledger, run.faults, scope.section_base, x_default)
        alternates.add(Notes(gone=run.ledger.spill.parcel(removals.keys.to_frame("key"))), 0)
        intake = Intake(
            ledger=run.ledger,
            faults=run.faults,
            screen=Screen(scope, timezone, now, disallowed),
            labeller=Labeller([each for each in named if each.patterns()]),
            day_order=DayOrder(date_format),
            excludes=excludes if excluded or gone else None,
            disallowed=disallowed,
            x_default=x_default,
            split_languages=split_languages,
            keeps_urls=is_delta,
        )
        urls = take(run, intake, alternates, (cluster or inventory).map(intake, reading))
        taken = run.ledger.height
        has_links = alternates.in_use
        if is_delta:
            has_links = carry_over(run, UrlSet([*gone, *urls]), has_links)
        else:
            reading.columns.require_mapped()
            refuse_cut_urls(reading, run.ledger.contains)

        alternates.editable = run.editable()
        run.counts["duplicates"] = merge_duplicates(run.ledger, run.faults, taken, run.editable())
        run.counts["written"] = taken - run.counts["duplicates"]
        if has_links:
            alternates.read_back([page for page in run.ledger.pages if page.start >= taken])
        alternates.complete()
        if is_delta:
            expire_news(run, now)
        if alternates.in_use:
            declare(run, "alternates")
        if split_languages:
            languages.split_sections(run.ledger, run.previous.sections, is_delta)
        if rejects is not None:
            for place in (*reading.places, robots, update_robots):
                refuse_overwriting(place, rejects)
            _write_rejects(run.faults, rejects)
        _refuse_unfit(run, strict)

        def as_written(batch: Batch) -> pl.DataFrame:
            kept = screen(batch.entries([*table.ENTRIES, "line"]), batch.file.address)
            return kept.entries.with_columns(entries.render(kept.entries, items=kept.items))

        allowed = [may_be_empty] if isinstance(may_be_empty, str | os.PathLike) else may_be_empty
        paths = {Path(each).absolute() for each in allowed}
        run.empty_sources = [
            name
            for name in reading.empty
            if name not in empty_removals and Path(name).absolute() not in paths
        ]
        run.may_be_empty = {each.name.strip() for each in named if each.may_be_empty}
        reading.require_unchanged()
        run.note_inputs(reading.trees)
        return Built(**vars(finish(run, as_written)), columns=(*reading.columns.sources.values(),))


def _removals(rows: Rows, screen: Screen, reading: Reading) -> Iterator[pl.Series]:
    for chunk in read_rows(rows, reading):
        loaded = chunk.load()
        screened = screen(
            loaded.select(table.present(loaded, ("line", "loc", "ragged"))), chunk.source
        )
        reading.faults.add(*chunk.located(screened.breaches))
        yield screened.entries["loc"]


def _refuse_unfit(run: Run, strict: bool) -> None:
    written, rejected, excluded = (run.counts[key] for key in ("written", "rejected", "excluded"))
    if rejected > written:
        reason = f"More rows were rejected ({rejected:,}) than accepted ({written:,})"
    elif not written and not run.is_update:
        reason = "Every row was excluded" if excluded else "The source holds no URLs"
    elif strict and run.faults.has_errors:
        reason = "Some rows are faulty and --strict is on"
    else:
        return
    counts = {"rows": run.counts.total(), **run.counts}
    raise SourceError(f"{reason}, so nothing was published.", run.faults.findings(), counts=counts)


def _write_rejects(faults: Faults, path: Address) -> None:
    with replacing(path) as file:
        file.write(b"source,row,value,reason,rule,outcome\n")
        for each in faults.everything():
            rule = each.rule
            outcome = "rejected" if rule in REJECTING else "URL kept"
            outcome = "excluded" if rule in exclusions.EXCLUDING else outcome
            rows = each.places.with_columns(
                reason=pl.lit(rule.message), rule=pl.lit(rule.id), outcome=pl.lit(outcome)
            )
            file.write(spreadsheet_safe(rows).write_csv(include_header=False).encode())
