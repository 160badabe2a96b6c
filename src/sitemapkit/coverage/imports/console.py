"""Search Console's exports. Names, headers and values are all translated, so shape is used."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date

import polars as pl

from sitemapkit.core.errors import SourceError
from sitemapkit.core.faults import Breach, Faults, breach
from sitemapkit.core.findings import Rule
from sitemapkit.core.urltext import identity
from sitemapkit.coverage.imports import cells
from sitemapkit.coverage.imports.bundles import Bundle
from sitemapkit.coverage.imports.large_tables import (
    LargeTable,
    UrlRows,
    by_url,
    map_parts,
    spill_of,
)
from sitemapkit.coverage.imports.statuses import reported, statuses, whole_pages
from sitemapkit.coverage.keys import keys_of_identities
from sitemapkit.coverage.reasons import INDEXED, classify
from sitemapkit.coverage.store import Export
from sitemapkit.tables.numbers import whole_numbers
from sitemapkit.tables.table import Table

ISSUE_UNKNOWN = Rule(
    "import-issue-unknown",
    "warning",
    "Counted as not indexed, though the export's issue is not one that we know",
    "Make sure that it comes from the Page indexing report: other reports' exports look the same.",
)

_ARCHIVE = re.compile(
    r"(?P<site>.+?)-(?P<kind>Coverage(?:-Drilldown|-Validation|-Valid)?|Performance-on-Search)"
    r"-(?P<day>\d{4}-\d\d-\d\d)"
)
_SITEMAP_KEY = r"(?i)site ?map|site haritası|サイトマップ|사이트맵|站点地图|mapa |plan du site"
_ISSUE_KEY = r"(?i)issue|probl[eè]m|проблема|sorun|문제|問題|问题"
# These reports' exports have the shape of Page indexing's, and say nothing of it.
_OTHER_ARCHIVE = (
    r"(?i)\.[\w-]+?-(?:(?:video|https|amp|core-web-vitals|crawl-stats|mobile-usability)\b[a-z -]*"
    r"|[a-z -]+-(?:drilldown|valid|validation))-\d{4}-\d\d-\d\d"
)
_OTHER_TOPIC = r"(?i)v[ií]d[eé]o|видео|動画|동영상|\bhttps\b(?!:)|\b(?:amp|lcp|cls|inp)\b"
_OTHER_COUNTS = (
    r"(?i)v[aá]lid[eoa]?s?\b|gültig|действител|без ошибок|geçer|有効|유효|\bpoor\b|\bgood\b|\(ms\)"
)
_NOT_INDEXED = r"(?i)not |не |nicht |sin |non |não |未"
_LAST_CRAWLED = r"(?i)crawl|сканир|обход|rastre|exploration|scansione|tarama|クロール"
_WEB_VITALS = r"\b(?:LCP|CLS|INP|FID)\b"
_IMPRESSIONS = (
    r".*(?:impress?i(?:ons?|onen|ones|oni)\b|impressões|показы|покази|gösterim|göstərim|wyświetlenia"
    r"|vertoningen|表示回数|노출수|展示).*"
)
_SITEMAP_VALUE = r"(?i)^(?:https?:/)?/|\.(?:xml|gz|txt)$"
_REASONS = pl.Schema({"reason": pl.String, "pages": pl.Int64})
_WHOLE = "Give the whole export: the zip, its folder or the workbook"


@dataclass
class _Members:
    charts: list[Table] = field(default_factory=list)
    issues: list[pl.DataFrame] = field(default_factory=list)
    examples: list[Table] = field(default_factory=list)
    metadata: list[tuple[str, str]] | None = None
    others: list[Table] = field(default_factory=list)
    """Tables of a shape that Page indexing does not have."""
    has_further: bool = False


Further = Callable[[Table, Export | None], bool]
"""Is offered a table of URLs, with its statuses if any. Tells whether it took the other columns."""


def exports(
    bundle: Bundle, faults: Faults, has_section: bool, further: Further = lambda *_: False
) -> list[Export]:
    """Return the evidence in a download."""
    named = _ARCHIVE.match(bundle.path.name)
    kind = named["kind"] if named else None
    members = _Members()
    is_alone = len(bundle.tables) == 1 and not named
    found = [
        export
        for table in bundle.tables
        for export in _recognise(table, members, faults, further, is_alone)
    ]
    if not any(each.kind == "impressions" for each in found):
        _refuse_other_reports(members, bundle, is_named=bool(named))
        found += _coverage(members, str(bundle.path), kind, has_section, faults)
    if not found and not members.has_further:
        raise SourceError(
            f"{bundle.path} holds nothing to import. Give a Page indexing or Performance export "
            "with its columns as Search Console wrote them, or a table that has rows with a full "
            "URL and a column named status."
        )
    if named:
        day = pl.Series([named["day"]]).str.to_date("%Y-%m-%d", strict=False).item()
        site = _property(named["site"])
        found = [replace(each, day=each.day or day, site=site) for each in found]
    return found


def _recognise(
    given: Table, members: _Members, faults: Faults, further: Further, is_alone: bool
) -> Iterator[Export]:
    """Yield a table that stands alone, or add it to an export's members."""
    columns = [x for x in given.cells if x.count() or not re.fullmatch(r"column \d+", x.name)]
    if len(columns) < 2:
        return
    urls = [x.name for x in columns if cells.mostly(cells.matches(x, cells.URL))]
    urls.sort(key=lambda name: name != given.fields.get("loc"))
    table = replace(given, cells=pl.DataFrame(columns), fields={"loc": urls[0]} if urls else {})
    given = replace(given, fields={**given.fields, **table.fields})
    is_examples = (
        urls[:1] == [columns[0].name] and len(columns) <= 3 and _are_crawl_dates(columns[1])
    )
    if urls and (export := statuses(table, faults) or _impressions(table)):
        if export.kind == "statuses":
            further(given, export)
        yield export
    elif is_alone and _is_about_pages(given, is_examples) and further(given, None):
        members.has_further = True
    elif pairs := _pairs(table):
        members.metadata = pairs
    elif is_examples:
        members.examples.append(table)
    elif urls and further(given, None):
        members.has_further = True
    elif urls:
        names = ", ".join(x.name[:40] for x in columns[:12])
        verb = "Add one" if cells.named(table, "status") is None else "Fill the one"
        raise SourceError(
            f"{table.name} has no column that says whether a URL is indexed (it has {names}). "
            f"{verb} named status with indexed or not indexed."
        )
    elif isinstance(table, LargeTable):
        members.others.append(table)
    elif chart := _chart(table):
        members.charts.append(chart)
    elif (issues := _issues(table)) is not None:
        members.issues.append(issues)
    else:
        members.others.append(table)


def _is_about_pages(table: Table, is_examples: bool) -> bool:
    """Tell a user's own table of URLs or paths from a drilldown's table on its own."""
    if "loc" not in table.fields or not cells.mostly(cells.matches(table["loc"], "^/|^https?://")):
        return False
    return not (is_examples and re.search(_LAST_CRAWLED, table.cells.columns[1]))


def _issues(table: Table) -> pl.DataFrame | None:
    """Read Reason, Source, Validation and Pages, with any notes and total that the user added."""
    counted = (n for n, x in enumerate(table.cells) if cells.mostly(whole_numbers(x).is_not_null()))
    place = next(counted, 3)
    if not 3 <= place < table.cells.width or any(
        cells.matches(column, _WEB_VITALS).any() for column in table.cells[:, :place]
    ):
        return None
    reasons, source, *_ = columns = table.cells.get_columns()
    rows = pl.DataFrame({"reason": reasons, "pages": cells.counts(table, columns[place])})
    is_total = (rows["pages"] * 2 == rows["pages"].sum()) & ~cells.matches(source, r"\pL")
    return rows.filter(~is_total).drop_nulls()


def _pairs(table: Table) -> list[tuple[str, str]]:
    """Return the keys and values in a table of metadata, or nothing for any other table."""
    if table.cells.width != 2 or table.cells.height > 9:
        return []
    filled = ([cell for cell in row if cell] for row in (*table.above, *table.cells.rows()))
    pairs = [(row[0], row[1]) for row in filled if len(row) == 2]
    keys = pl.Series([key for key, _ in pairs], dtype=pl.String)
    is_data = (cells.are_dates(keys) | cells.matches(keys, cells.URL)).any()
    is_data |= cells.mostly(cells.matches(table.cells.to_series(1), r"^[\d.,%\s]+$"))
    return pairs[1:] if len(pairs) < 5 and not is_data else []


def _chart(table: Table) -> Table | None:
    """Return the days and then the counts, with no notes and no row of totals.

    The columns may have been moved, if the header says which one counts pages not indexed.
    """
    is_named = any(re.match(_NOT_INDEXED, name) for name in table.cells.columns)
    candidates = table.cells.get_columns()[: None if is_named else 1]
    # A count may look like a spreadsheet's number for a day, so written dates come first.
    candidates.sort(key=lambda column: whole_numbers(column).count())
    days = next((column for column in candidates if cells.are_dates(column).any()), None)
    has_rates = any(cells.mostly(cells.matches(column, "%")) for column in table.cells)
    if days is None or (has_rates and not is_named):  # Performance has a chart too
        return None
    counts = [x for x in table.cells.drop(days.name) if whole_numbers(x).count() or not x.count()]
    if is_named:
        about_index = [x for x in counts if re.search(r"(?i)ind[eé]x|indic|индекс|登録", x.name)]
        counts = about_index if len(about_index) == 2 else counts
        counts.sort(key=lambda column: not re.match(_NOT_INDEXED, column.name))
    return replace(table, cells=pl.DataFrame([days, *counts])).filter(cells.matches(days, r"\d"))


def _are_crawl_dates(column: pl.Series) -> bool:
    days = column.head(1000).fill_null("-")
    is_never = cells.matches(days, r"^(?:2556[89]|\pL/\pL|-)$")  # 1970 as a number, or N/A
    return cells.mostly(cells.are_dates(days) | is_never)


def _impressions(table: Table) -> Export | None:
    """Read Clicks, Impressions, CTR and Position. Compare mode has each twice, the newer first."""
    columns, shown = table.cells.get_columns(), cells.named(table, _IMPRESSIONS)
    if shown is None and (periods := {5: 1, 9: 2}.get(len(columns))):
        counts, rates = columns[1 : 1 + 2 * periods], columns[1 + 2 * periods]
        is_counted = all(cells.mostly(whole_numbers(each).is_not_null()) for each in counts)
        is_rate = cells.mostly(cells.matches(rates, r"^%?[\d.,\s]+%$|^%|^[01](?:[.,]\d+)?$"))
        shown = counts[periods] if is_counted and is_rate else None
    if shown is None:
        return None
    name = shown.name

    def seen(part: Table) -> pl.DataFrame:
        is_shown = cells.counts(part, part.cells[name]) > 0
        part = part.filter(is_shown & cells.matches(part["loc"], cells.URL))
        urls = identity(part["loc"])
        return pl.DataFrame({"line": part.lines, "url": urls, "key": keys_of_identities(urls)})

    spill = spill_of(table)
    rows = UrlRows(spill, by_url(spill, map_parts(table, seen), _first_rows, _first_rows))
    return rows.given_to(Export(table.name, "impressions", pl.DataFrame()), "url")


def _first_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.filter(pl.col("key").is_first_distinct())


def _refuse_other_reports(members: _Members, bundle: Bundle, is_named: bool) -> None:
    """Other reports have a chart like Page indexing's, but not its table of reasons."""
    issue = _filters(members.metadata or [])[1]
    header = " ".join(name for chart in members.charts for name in chart.cells.columns)
    has_totals = any(chart.cells.width > 2 for chart in members.charts)
    # Page indexing has impressions last, and two tables of reasons even when they are empty.
    counted = (name.lower() for chart in members.charts for name in chart.cells.columns[1:3])
    is_unknown = not re.search(_NOT_INDEXED, header) and not is_named
    is_other = (
        (has_totals and any(re.fullmatch(_IMPRESSIONS, name) for name in counted))
        or (has_totals and is_unknown and [len(each) for each in members.issues] == [0])
        or (has_totals and members.others and not members.issues)
        or (has_totals and re.search(_OTHER_COUNTS, header))
        or re.search(_OTHER_TOPIC, f"{header} {issue if issue and not classify(issue) else ''}")
        or (not is_named and re.search(_OTHER_ARCHIVE, bundle.path.name))
    )
    if is_other and (members.charts or members.examples):
        raise SourceError(
            f"{bundle.path} comes from another of Search Console's reports, and does not say which "
            "pages are indexed. Export Indexing > Pages instead, and keep all its columns."
        )


def _coverage(
    members: _Members, name: str, kind: str | None, has_section: bool, faults: Faults
) -> list[Export]:
    sitemap, issue = _filters(members.metadata or [])
    charts = [each for each in members.charts if each.cells.width in (3, 4)]
    if len(charts) + len(members.examples) > 1:
        raise SourceError(f"{name} holds parts of several exports. Give each a folder of its own.")
    if charts:
        if sitemap is None and not has_section:
            raise SourceError(f"{name} does not say which pages it counts. {_WHOLE}, or --section.")
        return [_totals(charts[0], members.issues, name, sitemap)]
    if not members.examples:
        return []
    table = members.examples[0]
    if kind == "Coverage-Validation" or (table.cells.width == 3 and members.metadata):
        raise SourceError(
            f"{name} follows the validation of a fix, and does not say which pages are indexed. "
            "Export the reason's own page instead."
        )
    if kind != "Coverage-Valid" and not issue and (sitemap is None or kind == "Coverage-Drilldown"):
        raise SourceError(
            f"{name} does not say whether its URLs are indexed. {_WHOLE}, or add a status column."
        )
    indexed = kind == "Coverage-Valid" or not issue or classify(issue) == INDEXED
    if not kind and issue and not classify(issue):
        faults.add(breach(ISSUE_UNKNOWN, f"{name}: {issue}"))

    def listed(part: Table) -> tuple[pl.DataFrame, list[Breach]]:
        crawled = cells.clear_dates(part.cells.to_series(1))
        rows = pl.DataFrame({"line": part.lines, "url": part["loc"]}).with_columns(
            indexed=indexed, reason=pl.lit(issue or ""), last_crawl=crawled
        )
        found: list[Breach] = []
        return whole_pages(
            rows.filter(cells.matches(part["loc"], cells.URL)), table.name, found
        ), found

    spill, frames = spill_of(table), reported(map_parts(table, listed), faults)
    rows = UrlRows(spill, by_url(spill, frames, _first_rows, _first_rows))
    export = Export(name, "statuses", pl.DataFrame(), by_outcome=True)
    return [rows.given_to(export, "url", "indexed", "reason", "last_crawl")]


def _filters(metadata: list[tuple[str, str]]) -> tuple[str | None, str | None]:
    """Return the sitemap, which is "" for none, and the issue. The two come in either order."""
    if not metadata:
        return None, None

    def sitemap_score(row: tuple[str, str]) -> tuple[bool, bool]:
        is_named = re.search(_SITEMAP_KEY, row[0]) or re.match("https?://", row[1])
        return bool(is_named), classify(row[1]) is None and not re.search(_ISSUE_KEY, row[0])

    row = max(metadata, key=sitemap_score)
    if not any(sitemap_score(row)):
        return None, row[1]
    issue = next((value for key, value in metadata if (key, value) != row), None)
    if not re.search(_SITEMAP_VALUE, row[1]):
        return "", issue
    return identity(pl.Series([row[1]])).item(), issue


def _totals(chart: Table, issues: list[pl.DataFrame], name: str, sitemap: str | None) -> Export:
    days, not_indexed, indexed, *_ = chart.cells
    columns = {
        "day": cells.in_both_orders(days)[cells.date_order(chart, days, daily=True)],
        "indexed": cells.counts(chart, indexed),
        "excluded": cells.counts(chart, not_indexed),
    }
    rows = pl.DataFrame(columns).drop_nulls().unique("day", keep="last").sort("day")
    if rows.is_empty():
        raise SourceError(f"{name} has no counts yet. Export it again in a few days.")
    day: date
    day, _, excluded = rows.row(-1)
    # Of two tables of one shape, the other lists warnings about pages that are indexed.
    reasons = min(
        [_REASONS.to_frame(), *issues], key=lambda each: abs(each["pages"].sum() - excluded)
    )
    return Export(name, "totals", rows, reasons, day=day, sitemap=sitemap)


def _property(stem: str) -> str | None:
    """Undo the way that a file's name spells a property. Its folders are left out."""
    if prefix := re.match(r"(https?)___([^_\s]+)", stem):
        return f"{prefix[1]}://{prefix[2]}/"
    domain = re.fullmatch(r"(?:sc-domain_)?([\w-]+(?:\.[\w-]+)+)", stem)
    return f"sc-domain:{domain[1]}" if domain else None
