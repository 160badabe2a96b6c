"""Reads every source into the store, and judges whether the rows are fit to publish."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from pathlib import Path

import polars as pl

from sitemapkit.build.hreflang.alternates import SiteLinks
from sitemapkit.build.intake.chunks import Intake, Screens, StoredChunk
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.intake.robots_txt import disallowed_pages, site_root
from sitemapkit.build.new_tree import NewTree
from sitemapkit.build.options import PublishOptions, out_folder
from sitemapkit.build.sources.any import Rows, read_rows
from sitemapkit.build.sources.inventory import Inventory
from sitemapkit.build.spark.distributed import Distributed
from sitemapkit.build.store.entry_store import EntryStore, Segment
from sitemapkit.build.update import UrlSet
from sitemapkit.build.xml import entries
from sitemapkit.build.xml.markup import Markup
from sitemapkit.core import table
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import PLACES, Breach, Faults, Summary
from sitemapkit.core.findings import Rule
from sitemapkit.core.progress import ROWS_READ
from sitemapkit.core.spill import Buckets
from sitemapkit.output.files import refuse_overwriting, replacing, spreadsheet_safe
from sitemapkit.read.batch import Batch
from sitemapkit.rules import dates, exclusions, twins
from sitemapkit.rules.day_order import DayOrder
from sitemapkit.rules.screen import REJECTING, Screen
from sitemapkit.rules.stamped_dates import DateRange, stamped
from sitemapkit.sections.labels import Labeller
from sitemapkit.sections.matching import matcher
from sitemapkit.sections.selectors import Match, parse_selectors
from sitemapkit.tables.chunk import Chunk, Reading
from sitemapkit.tables.columns import Columns
from sitemapkit.tables.parameters import ParameterStripper


def store_rows(
    options: BuildOptions,
    source: Inventory | Distributed,
    store: EntryStore,
    screens: Screens | None = None,
) -> tuple[NewTree, SiteLinks, UrlSet, Reading]:
    """Repair, screen and render every row. The set has the URLs that an update touches.

    `screens` are given for many hosts.
    """
    faults = Faults(None if options.rejects is None else store.spill)
    reading = Reading(
        columns=Columns(options.columns),
        encoding=options.encoding,
        sheets=[options.sheets] if isinstance(options.sheets, str) else options.sheets,
        base_url=site_root(options.scope),
        out=out_folder(options.out).local,
        fetching=options.fetching,
        faults=faults,
        hash_content=options.lastmod_from_content,
        only=options.only_sections,
    )
    strip = ParameterStripper(options.strip_params)
    plain = Screen(options.scope)
    touched = list(_removals(options.remove, strip, screens or (lambda _: plain), reading))
    removals, may_be_empty = UrlSet(touched), reading.empty
    intake = _intake(options, store, faults, removals, screens or _one_screen(options))
    has_hashes, dates_by_source = False, defaultdict[str, DateRange](DateRange)
    links, markup, excluded, rejected = SiteLinks(store.spill), Markup(), 0, 0
    variants = Buckets(store.spill, twins.VARIANTS)
    links.gone.add(removals.keys.to_frame("key"))
    for chunk in _stored_chunks(source, intake, reading):
        links.add(chunk.notes, store.height)
        variants.add(chunk.variants, pl.col("row") + store.height)
        store.add(chunk.segment)
        faults.merge(chunk.faults)
        markup = markup.with_extensions(chunk.extensions)
        has_hashes |= chunk.has_hashes
        dates_by_source[chunk.source] += chunk.dates
        excluded, rejected = excluded + chunk.excluded, rejected + chunk.rejected
        if chunk.touched is not None:
            touched.append(chunk.touched)
        options.progress(ROWS_READ, store.height + excluded + rejected)
    _report_twins(store, variants, faults)
    if not (options.is_update or options.only):  # their rows are meant to be fresh
        faults.add(*stamped(dates_by_source, options.now))
    if not options.is_update:
        reading.columns.require_mapped()
    if options.lastmod_from_content and store.height and not (has_hashes or options.is_update):
        raise SourceError(
            "--lastmod-from-content needs a static site's folder, or a content_hash column with "
            "values. Nothing was published."
        )
    store.has_digests |= has_hashes
    markup = replace(markup, has_digests=has_hashes)

    given = options.may_be_empty
    names = [*may_be_empty, *([given] if isinstance(given, str | os.PathLike) else given)]
    allowed = {Path(name).absolute() for name in names}
    new = NewTree(
        store=store,
        markup=markup.with_extensions(["alternates"] if links.members.height else []),
        faults=faults,
        accepted=store.height,
        excluded=excluded,
        rejected=rejected,
        input_trees=reading.trees,
        as_written=partial(as_written, options, options.timezone),
        has_dates=has_hashes or any(each.count for each in dates_by_source.values()),
        has_hashes=has_hashes,
        is_update=options.is_update,
        removals=removals.keys,
        may_be_empty={each.name.strip() for each in options.section_rules if each.may_be_empty},
        empty_sources=[name for name in reading.empty if Path(name).absolute() not in allowed],
    )
    return new, links, UrlSet(touched), reading


def judge_rows(options: BuildOptions, new: NewTree, reading: Reading) -> None:
    """Write the faulty rows if the user asked for them, and raise if the rest will not do."""
    faults, written = new.faults, new.accepted - new.duplicates
    if options.rejects is not None:
        for place in (*reading.places, options.robots, options.update_robots):
            refuse_overwriting(place, options.rejects)
        _write_rejects(faults, options.rejects)
    reading.require_unchanged()
    if new.rejected > written:
        reason = f"More rows were rejected ({new.rejected:,}) than accepted ({written:,})"
    elif not written and not (options.is_update or options.only):
        reason = "Every row was excluded" if new.excluded else "The source holds no URLs"
    elif options.strict and faults.has_errors:
        reason = "Some rows are faulty and --strict is on"
    else:
        return
    raise SourceError(
        f"{reason}, so nothing was published.", faults.findings(), counts=new.counts()
    )


def as_written(
    options: PublishOptions, timezone: str | tzinfo | None, batch: Batch
) -> pl.DataFrame:
    """Give another tool's entries the `loc` and `xml` that this run would write."""
    scope = replace(options.scope, implied_site="")
    screen = Screen(scope, dates.zone_name(timezone), options.now)
    kept = screen(batch.entries([*table.ENTRIES, "line"]), batch.file.address)
    return kept.entries.with_columns(entries.render(kept.entries, items=kept.items))


def _one_screen(options: BuildOptions) -> Screens:
    timezone = dates.zone_name(options.timezone)
    screen = Screen(options.scope, timezone, options.now, disallowed_pages(options))
    return lambda _: screen


def _intake(
    options: BuildOptions, store: EntryStore, faults: Faults, removals: UrlSet, screens: Screens
) -> Intake:
    below = options.sample_scope.section_base.split("/", 3)[3] if options.has_many_hosts else ""
    rules = matcher(parse_selectors(Match, "exclude", options.exclude))

    def excludes(urls: pl.Series) -> pl.Series:
        named = removals.contains(urls)
        return named | rules.first(urls).is_not_null() if rules else named

    return Intake(
        store=store,
        faults=faults,
        screens=screens,
        labeller=Labeller([each for each in options.section_rules if each.patterns()], below),
        strip=ParameterStripper(options.strip_params),
        day_order=DayOrder(options.date_format),
        excludes=excludes if rules or len(removals.keys) else None,
        x_default=options.x_default,
        split_languages=options.split_languages,
        is_update=options.is_update,
    )


def _stored_chunks(
    source: Inventory | Distributed, intake: Intake, reading: Reading
) -> Iterator[StoredChunk]:
    """A chunk whose dates do not show the order of day and month waits until all have been seen."""
    waiting = []
    for chunk, signs in source.map(intake, reading):
        intake.day_order.note(signs)
        if isinstance(chunk, Chunk):
            waiting.append(chunk)
        else:
            yield chunk
    intake.day_order.require_settled()
    for chunk, _ in intake.store.spill.map(partial(intake, all_seen=True), waiting):
        assert isinstance(chunk, StoredChunk)
        yield chunk


def _report_twins(store: EntryStore, variants: Buckets, faults: Faults) -> None:
    def read(item: tuple[Rule, Segment, pl.Series]) -> Summary:
        rule, segment, offsets = item
        urls = entries.loc_of(segment.xml.get(offsets))
        places = urls.to_frame().select(file=pl.lit(""), line=None, value="loc").cast(PLACES)
        return faults.summary(Breach(rule, places))

    found = twins.find_twins(store.spill, variants, store.hashes) if variants.height else ()
    items = [(rule, *each) for rule, rows in found for each in store.segments_with(rows)]
    faults.merge(store.spill.map(read, items))


def _removals(
    rows: Rows | None, strip: ParameterStripper, screens: Screens, reading: Reading
) -> Iterator[pl.Series]:
    for chunk in () if rows is None else read_rows(rows, reading):
        loaded = chunk.load()
        urls = loaded.select(table.present(loaded, ("line", "loc", "ragged")))
        screened = screens(urls["loc"])(strip(urls), chunk.source)
        reading.faults.add(*chunk.located(screened.breaches))
        yield screened.entries["loc"]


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
