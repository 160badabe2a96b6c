"""List every URL with all that is known of it."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import polars as pl

from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.progress import Progress, silent
from sitemapkit.coverage.clock import Clock
from sitemapkit.coverage.engines import engine_named
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.pages import FORMATS, LISTS, STATUSES
from sitemapkit.coverage.pages.table import PageTable
from sitemapkit.coverage.report.messages import LANGUAGES
from sitemapkit.coverage.store import Store, store_path
from sitemapkit.coverage.survey import Survey
from sitemapkit.output.files import refuse_overwriting, replacing
from sitemapkit.output.tables import table_format, write_table
from sitemapkit.sections.selectors import ExcludeRules, SectionRules


@dataclass(frozen=True)
class PagesResult:
    """`count` rows were listed, and `statuses` counts them by status.

    `complete` is false if a sitemap was broken or unread; `findings` says which.
    """

    count: int
    statuses: Mapping[str, int]
    notes: tuple[str, ...]
    complete: bool
    findings: tuple[Finding, ...]
    frame: pl.DataFrame = field(repr=False, compare=False)
    """The rows. It is empty if they went to `output`."""


def pages(
    tree: Address,
    *,
    section: str | Sequence[str] = (),
    status: str | Sequence[str] = (),
    only: str | None = None,
    output: Address | IO[bytes] | None = None,
    format: str | None = None,
    lang: str = "en",
    engine: str = "google",
    store: Address | None = None,
    base_url: str | None = None,
    sections: SectionRules = (),
    sections_from: Address | None = None,
    exclude: ExcludeRules = (),
    fetching: Fetching | None = None,
    clock: Clock | None = None,
    progress: Progress = silent,
) -> PagesResult:
    """List a tree's URLs with their status, crawl and visits: in the result's frame or in `output`.

    `status` is indexed, not-indexed or unknown. `only` picks the URLs that the crawl left
    `unreached` or the crawler `unvisited`, or those in no sitemap: the crawl's `unlisted` pages,
    or those visited `outside`. `format` is csv, jsonl, parquet or xlsx; by default the output's
    suffix decides. `lang` is the language of a workbook. It calls no search engine.
    """
    names, statuses = _listed(section), _listed(status)
    format = _format(format, output)
    engine_named(engine)
    _require("status", statuses, STATUSES)
    _require("only", _listed(only), LISTS)
    _require("lang", [lang], LANGUAGES)
    if names and only in ("unlisted", "outside"):
        raise ConfigError(f"The {only} URLs are in no sitemap, so they have no section to pick.")
    path, now = store_path(store, tree), (clock or Clock()).now()
    for source in (tree, path, sections_from):
        refuse_overwriting(source, output)
    with (
        Survey(
            tree, base_url, sections, fetching, progress, exclude, False, sections_from
        ) as survey,
        Store(path, create=False) as saved,
    ):
        survey.read(keep=None, dated=True)
        table = PageTable(Context(survey, saved, engine, now), names, statuses, only)
        frame = table.schema.to_frame()
        if output is None:
            frame = pl.concat([frame, *table])
        else:
            _write(table, output, format, lang)
    notes = survey.notes(table.sizes)
    if not path.exists():
        notes.append(f"There is no store at {path} yet.")
    count, findings = sum(table.counts.values()), survey.tree.faults.findings()
    return PagesResult(count, table.counts, tuple(notes), survey.tree.complete, findings, frame)


def _listed(given: str | Sequence[str] | None) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _require(option: str, given: Sequence[str], allowed: Sequence[str]) -> None:
    if not set(given) <= set(allowed):
        raise ConfigError(f"`{option}` is one of {', '.join(allowed)}.")


def _format(format: str | None, output: Address | IO[bytes] | None) -> str:
    if not format and isinstance(output, str | os.PathLike):
        is_workbook = Path(output).suffix.lower() == ".xlsx"
        format = "xlsx" if is_workbook else table_format(None, output, default="csv")
    _require("format", _listed(format), FORMATS)
    return format or "csv"


def _write(table: PageTable, output: Address | IO[bytes], format: str, lang: str) -> None:
    if format != "xlsx":
        write_table(iter(table), table.schema, output, format)
        return
    from sitemapkit.coverage.pages.workbook import write_pages

    with contextlib.ExitStack() as stack:
        file = (
            stack.enter_context(replacing(output))
            if isinstance(output, str | os.PathLike)
            else output
        )
        write_pages(table, table.schema, file, lang)
