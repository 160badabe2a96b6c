"""Turn lists of URLs into sitemaps by section, under indexes."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from sitemapkit.core import protocol, table
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.output import replacing, spreadsheet_safe
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.selectors import ExcludeRules, Match, Section, SectionRules, parse_selectors
from sitemapkit.layout.duplicates import drop_duplicates
from sitemapkit.layout.ledger import Draft
from sitemapkit.layout.sections import Labeller, matcher
from sitemapkit.pipeline.result import BuildResult
from sitemapkit.pipeline.run import Run, Target, running
from sitemapkit.pipeline.update import UrlSet, carry_over
from sitemapkit.reader.batch import Batch
from sitemapkit.reader.tree import Address
from sitemapkit.render import entries
from sitemapkit.rules import dates
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import REJECTING, Screen, Screened
from sitemapkit.sources.any import Rows, read_rows
from sitemapkit.sources.chunk import Chunk


def build(
    rows: Rows | None = None,
    *,
    base_url: str,
    out: Address,
    update: Rows | None = None,
    remove: Rows | None = None,
    sections: SectionRules = (),
    exclude: ExcludeRules = (),
    timezone: str | None = None,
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
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> BuildResult:
    """Publish `rows` as sitemaps in `out`, whose public address is `base_url`.

    `rows`, `update` and `remove` each take a path, a frame, or an iterable of paths, frames,
    URLs, mappings or tuples. Without `rows`, the other two change the published tree. The rest
    are the command's options. If it raises, nothing published has changed.
    """
    if rows is not None and update is not None:
        raise ConfigError("Give either the whole list or --update, not both.")
    if rows is None and update is None and remove is None:
        raise ConfigError(
            "Give a list of URLs: sitemapkit build urls.csv, or sources in sitemapkit.toml."
        )
    screen = Screen(Scope.of(base_url, search_console, cross_site), timezone)
    labeller = Labeller(parse_selectors(Section, "sections", sections))
    excluded = matcher(parse_selectors(Match, "exclude", exclude))
    target = Target(
        base_url=screen.scope.base,
        out=Path(out),
        gzip=gzip,
        max_urls=max_urls,
        max_bytes=max_bytes,
        allow_shrink=allow_shrink,
        dry_run=dry_run,
        overwrite=overwrite,
        repack=repack,
        previous=previous,
        update_robots=update_robots,
        fetching=fetching,
        progress=progress,
    )
    with running(target, keep_faults=rejects is not None) as run:
        gone = list(_removals(remove, screen, run.faults)) if remove is not None else []
        removals = UrlSet(gone)
        run.removals = removals.keys

        def excludes(urls: pl.Series) -> pl.Series:
            named = removals.contains(urls)
            return named | excluded.first(urls).is_not_null() if excluded else named

        source = update if rows is None else rows
        batches = _take(
            run,
            () if source is None else source,
            screen,
            labeller,
            excludes if excluded or gone else None,
        )
        if rows is None:
            touched = UrlSet([*gone, *batches])
        else:
            for _ in batches:
                pass
        taken = run.ledger.height
        if rows is None:
            carry_over(run, touched)

        drop_duplicates(
            run.ledger, entries.loc_of, lambda xml: dates.instant(entries.lastmod_of(xml))
        )
        run.counts["duplicates"] = int((run.ledger.dropped < taken).sum())
        run.counts["written"] = taken - run.counts["duplicates"]
        if rejects is not None:
            _write_rejects(run.faults, rejects)
        _refuse_unfit(run, strict)

        def as_written(batch: Batch) -> pl.DataFrame:
            kept = screen(batch.entries([*table.ENTRIES, "line"]), batch.file.address).entries
            return kept.with_columns(entries.render(kept))

        return run.finish(as_written)


def _take(
    run: Run,
    rows: Rows,
    screen: Screen,
    labeller: Labeller,
    excludes: Callable[[pl.Series], pl.Series] | None,
) -> Iterator[pl.Series]:
    """Add the rows to the run's ledger, yielding the URLs of each batch."""

    def work(chunk: Chunk) -> tuple[Screened, Draft]:
        screened = screen(chunk.load(), chunk.source, excludes)
        kept = screened.entries
        labels = labeller.labels(kept, screen.scope.base)
        return screened, run.ledger.draft(kept["loc"], entries.render(kept), labels)

    for screened, draft in ordered_map(work, read_rows(rows)):
        run.ledger.add(draft)
        run.faults.add(*screened.breaches)
        run.counts.update(excluded=screened.excluded, rejected=screened.rejected)
        run.target.progress("rows read", run.ledger.height + run.counts.total())
        yield screened.entries["loc"]


def _removals(rows: Rows, screen: Screen, faults: Faults) -> Iterator[pl.Series]:
    for chunk in read_rows(rows):
        loaded = chunk.load()
        screened = screen(
            loaded.select(table.present(loaded, ("line", "loc", "ragged"))), chunk.source
        )
        faults.add(*screened.breaches)
        yield screened.entries["loc"]


def _refuse_unfit(run: Run, strict: bool) -> None:
    written, rejected, excluded = (run.counts[key] for key in ("written", "rejected", "excluded"))
    if rejected > written:
        reason = f"More rows were rejected ({rejected:,}) than accepted ({written:,})"
    elif not written and not run.is_update:
        reason = f"All {excluded:,} rows were excluded" if excluded else "The source holds no URLs"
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
            rows = each.places.with_columns(
                reason=pl.lit(rule.message), rule=pl.lit(rule.id), outcome=pl.lit(outcome)
            )
            file.write(spreadsheet_safe(rows).write_csv(include_header=False).encode())
