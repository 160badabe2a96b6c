"""The workbook of `pages` in the reader's language."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from sitemapkit.coverage.reasons import CAUSES, INDEXED, TERMS, classify, term_of
from sitemapkit.coverage.report.language import Language, language_named
from sitemapkit.coverage.report.messages import N_
from sitemapkit.coverage.report.remarks import COLUMNS, METHODS
from sitemapkit.output.workbook import Sheet

_HEADERS = {
    **{column: COLUMNS[column] for column in COLUMNS.keys() - {"age", "subfolder"}},
    "loc": N_("Page"),
    "section": N_("Section"),
    "status": N_("Status"),
    "reason": N_("Reason"),
    "cause": N_("Group of reasons"),
    "checked": N_("Checked on"),
    "last_crawl": N_("Last crawled"),
    "canonical": N_("Canonical page"),
    "last_visit": N_("Last crawler visit"),
    "declared_canonical": N_("Declared canonical page"),
    "reached": N_("Reached by the site crawl"),
    "lastmod": N_("Last modified"),
    "evidence": N_("Source of the data"),
}
_STATUSES = {
    "indexed": N_("Indexed"),
    "not-indexed": N_("Not indexed"),
    "unknown": N_("Unknown"),
}
_EVIDENCE = {
    "sample": METHODS["sample"],
    "table": N_("imported list"),
    "experiment": N_("experiment"),
    "listed": N_("checked on request"),
}


def translated(sheet: Sheet, lang: str) -> Sheet:
    """Translate a sheet's name, headers, and the codes in its cells. English stays as it is.

    A name or a title that is marked with `N_` is translated; any other is kept.
    """
    if lang == "en":
        return sheet
    language = language_named(lang)
    titles = {
        column: language.text(title) for column, title in {**_HEADERS, **sheet.titles}.items()
    }
    return replace(
        sheet, name=language.text(sheet.name), titles=titles, frames=_frames(sheet, language)
    )


def _frames(sheet: Sheet, language: Language) -> Iterator[pl.DataFrame]:
    for frame in sheet.frames:
        causes = {code: each.title for code, each in CAUSES.items()}
        words = {"status": _STATUSES, "cause": causes, "evidence": _EVIDENCE}
        if "reason" in frame.columns:
            terms = {text: term_of(text) for text in frame["reason"].drop_nulls().unique()}
            words["reason"] = {text: TERMS[t].title for text, t in terms.items() if t != "other"}
            words["reason"] |= {
                text: _STATUSES[INDEXED] for text in terms if classify(text) == INDEXED
            }
        yield frame.with_columns(
            pl.col(column)
            .cast(pl.String)
            .replace({code: language.text(title) for code, title in titles.items()})
            for column, titles in words.items()
            if column in frame.columns and titles
        )
