"""Turn lists of URLs into sitemaps by section, under indexes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo

import polars as pl

from sitemapkit.build.distributed import Distributed
from sitemapkit.build.duplicates import drop_duplicates
from sitemapkit.build.finishing import finish
from sitemapkit.build.hreflang import languages
from sitemapkit.build.hreflang.alternates import Alternates, Notes
from sitemapkit.build.indexnow.settings import IndexNow
from sitemapkit.build.intake import Intake, declare, take
from sitemapkit.build.refresh import carry_over_extensions, expire_news
from sitemapkit.build.result import BuildResult
from sitemapkit.build.run import Run, running
from sitemapkit.build.sources.any import Rows, read_rows
from sitemapkit.build.sources.inventory import Inventory
from sitemapkit.build.target import Target, fixed_clock, out_folder
from sitemapkit.build.update import UrlSet
from sitemapkit.build.xml import entries
from sitemapkit.core import protocol, table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.progress import Progress, silent
from sitemapkit.output.files import refuse_overwriting, replacing, require_local, spreadsheet_safe
from sitemapkit.read.batch import Batch
from sitemapkit.robots.disallow import DEFAULT_AGENT, Disallowed
from sitemapkit.robots.fetch import read_robots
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
    If it raises, the published tree is valid, and unchanged unless an upload failed midway.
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
    scope, epoch = Scope.of(base_url, search_console, cross_site), fixed_clock()
    now = datetime.now(UTC) if epoch is None else datetime.fromtimestamp(epoch, UTC)
    screen = Screen(scope, timezone, now)
    disallowed = (
        Disallowed(read_robots(robots, fetching), scope.origin, robots_agent) if robots else None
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
            base_url=scope.base,
            out=target.out.local,
            fetching=fetching,
            faults=run.faults,
        )
        gone = list(_removals(remove, screen, reading)) if remove is not None else []
        removals = UrlSet(gone)
        run.removals = removals.keys

        def excludes(urls: pl.Series) -> pl.Series:
            named = removals.contains(urls)
            return named | excluded.first(urls).is_not_null() if excluded else named

        alternates = Alternates(run.ledger, run.faults, scope.base, x_default)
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
        if is_delta:
            carry_over_extensions(run, UrlSet([*gone, *urls]), alternates)
        else:
            reading.columns.require_mapped()

        drop_duplicates(
            run.ledger, entries.loc_of, lambda xml: dates.instant(pl.lit(entries.lastmod_of(xml)))
        )
        run.counts["duplicates"] = run.ledger.count_dropped(before=taken)
        run.counts["written"] = taken - run.counts["duplicates"]
        alternates.complete()
        if is_delta and run.lines:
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
    raise SourceError(f"{reason}, so nothing was published.", run.faults.findings())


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
