"""`pages` as a workbook: a sheet for each cause, and what to do about each reason."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import IO

import polars as pl

from sitemapkit.core.spill import Ticket
from sitemapkit.coverage.reasons import CAUSES, TERMS, term_of
from sitemapkit.coverage.report.advice import ADVICE
from sitemapkit.coverage.report.language import language_named
from sitemapkit.coverage.report.messages import N_
from sitemapkit.coverage.report.workbook_words import translated
from sitemapkit.coverage.spilled import new_spill
from sitemapkit.output.workbook import Sheet, write_workbook

_LINKS = ("loc", "canonical", "declared_canonical")
_TITLES = {code: cause.title for code, cause in CAUSES.items()}
_TITLES |= {"indexed": N_("Indexed"), "unknown": N_("Unknown")}
_ADVICE_TITLES = {
    "title": N_("Reason"),
    "pages": N_("Pages"),
    "owner": N_("Who acts"),
    "advice": N_("What to do"),
}


def write_pages(
    frames: Iterable[pl.DataFrame], schema: pl.Schema, file: IO[bytes], lang: str
) -> None:
    """Write the causes, the largest first, then the indexed and the unknown pages."""
    with new_spill() as spill:
        tickets: defaultdict[str, list[Ticket]] = defaultdict(list)
        terms: Counter[str] = Counter()
        for frame in frames:
            sheet = frame["cause"].fill_null(frame["status"])
            for name in sheet.unique():
                tickets[name].append(spill.put(frame.filter(sheet == name), pack=True))
            reasons = frame.filter(status="not-indexed")["reason"].fill_null("")
            for reason, count in reasons.value_counts().iter_rows():
                terms[term_of(reason)] += count

        def place(name: str) -> tuple[bool, bool, int]:
            return name == "unknown", name == "indexed", -sum(t.height for t in tickets[name])

        sheets = [
            Sheet(_TITLES[name], map(spill.get, tickets[name]), links=_LINKS)
            for name in sorted(tickets, key=place)
        ] or [Sheet(N_("Pages"), [schema.to_frame()])]
        if terms:
            advice = pl.DataFrame(_advice(terms, lang), list(_ADVICE_TITLES), orient="row")
            sheets.append(Sheet(N_("What to do"), [advice], _ADVICE_TITLES))
        write_workbook((translated(sheet, lang) for sheet in sheets), file)


def _advice(terms: Counter[str], lang: str) -> Iterator[tuple[str, int, str, str]]:
    text = language_named(lang).text
    for code, pages in terms.most_common():
        advice = ADVICE[TERMS[code].advice]
        yield text(TERMS[code].title), pages, text(advice.owner), text(advice.text)
