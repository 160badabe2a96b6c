"""Sections by language. The language rides in each label until the sections are settled."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from sitemapkit.build.ledger.ledger import Ledger, Page, keys
from sitemapkit.core.spill import Parcel, Ticket
from sitemapkit.rules.hreflang import CODE, X_DEFAULT
from sitemapkit.rules.item_repairs import codes
from sitemapkit.sections.labels import MAX_FOLDER_SECTIONS, Census
from sitemapkit.sections.languages import languages

_MARK = "\x1f"
_SUFFIX = "-(?i:[a-z]{2}(?:-[a-z]{4})?(?:-(?:[a-z]{2}|419))?)$"


def folder_codes(urls: pl.Series, base: str) -> pl.Series:
    """Return each URL's first folder, if that is a language code."""
    return _known(urls.str.strip_prefix(base).str.extract("^(?:https?://[^/]+/)?([^/?]*)"))


def with_languages(
    labels: pl.Series, entries: pl.DataFrame, links: pl.DataFrame | None, base: str
) -> pl.Series:
    """Add to each label the `language` column, else the page's own hreflang, else its folder."""
    language = languages(entries["loc"], base)
    if links is not None:
        own = links.filter(pl.col("key") == keys(entries["loc"]).gather(links["entry"]))
        own = own.select("entry", _known(own["hreflang"])).drop_nulls()
        own = own.group_by("entry").agg(pl.col("hreflang").min())
        language = language.scatter(own["entry"], own["hreflang"])
    if "language" in entries.columns:
        language = _known(entries["language"]).fill_null(language)
    return labels + _MARK + language.str.to_lowercase().fill_null("")


def split_sections(ledger: Ledger, published: Collection[str], is_update: bool) -> None:
    """Settle the sections as if there were one language, then name one for each that they hold."""
    label = pl.col("label").str.splitn(_MARK, 2)
    parts = label.struct[0].alias("label"), label.struct[1].alias("language")
    spill = ledger.spill

    def count(page: Page) -> Parcel:
        facts = spill.get(page.facts).filter(ledger.is_live(page))
        return spill.parcel(Census.count(facts.select(parts)["label"]))

    census = Census(spill)
    for counts in spill.map(count, ledger.pages):
        census.add(counts)
    stems = pl.Series(list(published), dtype=pl.String).str.replace(_SUFFIX, "")
    room = MAX_FOLDER_SECTIONS - stems.n_unique() if is_update else None
    sections = census.sections(sorted({*published, *stems}), room)
    name, suffix = pl.col("name"), "-" + pl.col("language")
    plain = (suffix == "-") | name.str.ends_with(suffix)

    def relabel(page: Page) -> tuple[Ticket, Parcel]:
        facts = spill.get(page.facts)
        named = facts.with_columns(parts)
        named = named.with_columns(name="=" + sections.of(named["label"]))
        facts = facts.with_columns(
            named.select(label=pl.when(plain).then(name).otherwise(name + suffix))
        )
        counts = Census.count(facts["label"].filter(ledger.is_live(page)))
        return spill.put(facts), spill.parcel(counts)

    ledger.census = Census(spill)
    for number, (facts, counts) in enumerate(spill.map(relabel, list(ledger.pages))):
        ledger.pages[number] = replace(ledger.pages[number], facts=facts)
        ledger.census.add(counts)


def _known(given: pl.Series) -> pl.Series:
    spelt = codes(given)
    usable = spelt.str.contains(CODE) & (spelt.str.to_lowercase() != X_DEFAULT)
    return spelt.set(~usable.fill_null(False), None)
