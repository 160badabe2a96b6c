"""`inspect` for Yandex: the status of every page, host by host."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from sitemapkit.core.errors import SitemapkitError, SourceError
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.assessment import assess, save_figures
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.engines.errors import AccessError
from sitemapkit.coverage.engines.snapshots import SNAPSHOT_OF
from sitemapkit.coverage.engines.yandex import hosts
from sitemapkit.coverage.engines.yandex.api import Api
from sitemapkit.coverage.engines.yandex.pages import Pages, fetch_pages
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.evidence.status_tables import KEYED
from sitemapkit.coverage.experiments.notes import adopt_notes
from sitemapkit.coverage.inspection import Request
from sitemapkit.coverage.keys import hosts as host_names
from sitemapkit.coverage.keys import of_origins
from sitemapkit.coverage.results import InspectResult
from sitemapkit.coverage.spilled import KeyRanges, Span, SpilledRows
from sitemapkit.coverage.store import Export, Store
from sitemapkit.coverage.survey import Survey

_SOURCES = {
    "archive": "Yandex's archive",
    "list": "Yandex's list of pages in search",
    "partial_list": "Yandex's incomplete list of pages in search",
}


def inspect(request: Request) -> InspectResult:
    """Save each host's pages as they arrive. One host's failure does not stop the others."""
    survey, clock = request.survey, request.clock
    answered = failed = outside = 0
    sources, notes, errors = {}, [], list[SitemapkitError]()
    with Api(request.token, request.api) as api, Store(request.store) as store:
        account = hosts.list_hosts(api)
        survey.read(keep=None)
        sizes = _origins(survey)
        adopt_notes(Context(survey, store, "yandex", clock.now()))
        for origin in hosts.chosen(list(sizes), request.site):
            shown = hosts.shown(origin)
            try:
                host = hosts.find_host(account, origin)
                pages = fetch_pages(api, host, clock, request.progress, survey.spill)
            except SitemapkitError as error:
                errors.append(error)
                notes.append(f"The {sizes[origin]:,} URLs of {shown} were not inspected. {error}")
                outside += sizes[origin] if isinstance(error, AccessError) else 0
                failed += 0 if isinstance(error, AccessError) else sizes[origin]
                continue
            rows = pages.covering(_urls_of(survey, origin), survey.spill)
            _save(store, survey, origin, replace(pages, rows=rows), clock.now())
            known = _known_urls(survey, origin, rows)
            answered += known
            sources[origin] = pages.source
            notes += _notes(shown, pages, known, sizes[origin])
            if isinstance(pages.archive_error, SourceError):
                errors.append(pages.archive_error)
        if not sources:
            raise errors[0]
        context = Context(survey, store, "yandex", clock.now())
        found = assess(context)
        save_figures(context, found, ("table", "mixed"))

    sections = (replace(each, change=None) for each in found.sections)  # left to `coverage`
    return InspectResult(
        site=next(iter(sources)),
        calls=api.calls,
        answered=answered,
        failed=failed,
        outside=outside,
        calls_left=None,
        come_back=None,
        error=str(errors[-1]) if errors else None,
        sections=tuple(sorted(sections, key=lambda section: section.name)),
        notes=(*notes, *found.notes),
        complete=survey.tree.complete,
        findings=survey.tree.faults.findings(),
        sources=sources,
    )


def _origins(survey: Survey) -> dict[str, int]:
    """Count the URLs of each scheme and host, the largest first."""
    sizes: Counter[str] = Counter()
    for counts in survey.map_pages(lambda rows: _origin(rows["loc"]).drop_nulls().value_counts()):
        sizes.update(dict(counts.rows()))
    return dict(sizes.most_common())


def _urls_of(survey: Survey, origin: str) -> Iterator[pl.Series]:
    yield from survey.map_pages(lambda rows: rows["loc"].filter(_origin(rows["loc"]) == origin))


def _known_urls(survey: Survey, origin: str, rows: SpilledRows) -> int:
    """Count the tree's URLs of this origin that have a status."""

    def with_status(part: pl.DataFrame) -> pl.DataFrame:
        return part.filter(part["indexed"].is_not_null(), _origin(part["url"]) == origin)[["key"]]

    def count(span: Span, listed: pl.DataFrame) -> int:
        return listed.join(known.get(span), "key", how="semi").height

    known = KeyRanges(survey.spill, rows.map(with_status))
    return sum(survey.population.map(count, known.bytes))


def _origin(urls: pl.Series) -> pl.Series:
    return of_origins(urls, lambda some: identity(some).str.extract("^(https?://[^/?#]+)"))


def _save(store: Store, survey: Survey, origin: str, pages: Pages, now: float) -> None:
    """Keep one run a day for each tree and host. A later one takes its place."""
    tops = sorted(file.name for file in survey.tree.files if not file.parent)
    series = f"{origin} {survey.tree.site.base_url}{tops[0]}"
    is_partial = pages.source == "partial_list"
    export = Export(
        _SOURCES[pages.source],
        "statuses",
        next(iter(pages.rows)).head(1),
        engine="yandex",
        day=day_of(now),
        site=f"{origin}/",
        at=now,
        by_outcome=is_partial,
        facts={
            SNAPSHOT_OF: series,
            "hosts": host_names(pl.Series([f"{origin}/"])).to_list(),
            KEYED: pages.rows.height,
        },
        spilled=pages.rows,
    )
    store.add_export(f"yandex {series} {export.day}", export, replace=True)


def _notes(site: str, pages: Pages, known: int, urls: int) -> list[str]:
    notes = [f"{site}: {known:,} of {urls:,} URLs have a status, from {_SOURCES[pages.source]}."]
    if pages.archive_error:
        notes.append(f"The archive was not used: {str(pages.archive_error).rstrip('.')}.")
    if pages.events_error:
        notes.append(f"Reasons are missing: {str(pages.events_error).rstrip('.')}.")
    strange: Counter[str] = Counter()
    for rows in pages.rows:
        reasons = rows.filter(pl.col("indexed").is_null())["reason"].drop_nulls()
        strange.update(dict(reasons.value_counts().rows()))
    if strange:
        usual = min(strange, key=lambda reason: (-strange[reason], reason))
        notes.append(
            f"Pages with a status that is not known, such as {usual:.60}: "
            f"{strange.total():,}. They count as unknown."
        )
    if known + strange.total() < urls and pages.source == "archive":
        notes.append("The rest count as unknown. `status` shows if Yandex has read their sitemaps.")
    if known < urls and pages.source == "partial_list":
        notes.append("The rest count as unknown. The list is no random sample, so it gives bounds.")
    return notes
