"""Sections by language. The language rides in each label until the sections are settled."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from sitemapkit.layout.ledger import Ledger, keys
from sitemapkit.layout.sections import MAX_FOLDER_SECTIONS, Census
from sitemapkit.rules.hreflang import CODE, X_DEFAULT
from sitemapkit.rules.item_repairs import codes

_MARK = "\x1f"
_SUFFIX = "-" + CODE.removeprefix("^")


def folder_codes(urls: pl.Series, base: str) -> pl.Series:
    """Return each URL's first folder, if that is a language code."""
    return _known(urls.str.strip_prefix(base).str.extract("^(?:https?://[^/]+/)?([^/?]*)"))


def with_languages(
    labels: pl.Series, entries: pl.DataFrame, links: pl.DataFrame | None, base: str
) -> pl.Series:
    """Add to each label the `language` column, else the page's own hreflang, else its folder."""
    language = folder_codes(entries["loc"], base)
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
    census = Census(ledger.spill)
    for page in ledger.pages:
        facts = ledger.spill.get(page.facts).filter(~page.mask(ledger.dropped))
        census.add(Census.count(facts.select(parts)["label"]))
    stems = pl.Series(list(published), dtype=pl.String).str.replace(_SUFFIX, "")
    room = MAX_FOLDER_SECTIONS - stems.n_unique() if is_update else None
    sections = census.sections(sorted({*published, *stems}), room)

    ledger.census = Census(ledger.spill)
    name, suffix = pl.col("name"), "-" + pl.col("language")
    plain = (suffix == "-") | name.str.ends_with(suffix)
    for number, page in enumerate(ledger.pages):
        facts = ledger.spill.get(page.facts)
        named = facts.with_columns(parts)
        named = named.with_columns(name="=" + sections.of(named["label"]))
        facts = facts.with_columns(
            named.select(label=pl.when(plain).then(name).otherwise(name + suffix))
        )
        ledger.pages[number] = replace(page, facts=ledger.spill.put(facts))
        ledger.census.add(Census.count(facts["label"].filter(~page.mask(ledger.dropped))))


def _known(given: pl.Series) -> pl.Series:
    spelt = codes(given)
    usable = spelt.str.contains(CODE) & (spelt.str.to_lowercase() != X_DEFAULT)
    return spelt.set(~usable.fill_null(False), None)
