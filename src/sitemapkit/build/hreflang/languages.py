"""Sections by language. Each label carries its language until the sections are chosen."""

import re
from collections.abc import Collection
from dataclasses import replace

import polars as pl

from sitemapkit.build.store.entry_store import EntryStore, Segment, keys
from sitemapkit.core.spill import Ticket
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
        own = links.filter(
            pl.col("key") == keys(entries["loc"], repaired=True).gather(links["entry"])
        )
        own = own.select("entry", _known(own["hreflang"])).drop_nulls()
        own = own.group_by("entry").agg(pl.col("hreflang").min())
        language = language.scatter(own["entry"], own["hreflang"])
    if "language" in entries.columns:
        language = _known(entries["language"]).fill_null(language)
    return labels + _MARK + language.str.to_lowercase().fill_null("")


def without_language(section: str) -> str:
    """Return the section of which this one may be the part in one language."""
    return re.sub(_SUFFIX, "", section)


def label_parts(labels: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return each label without its language, and what `with_languages` added to it."""
    label, language = labels.str.splitn(_MARK, 2).struct.unnest().get_columns()
    return label, (_MARK + language).fill_null("")


def split_sections(store: EntryStore, published: Collection[str], is_update: bool) -> None:
    """Choose the sections as if there were one language, then divide each by language."""
    label = pl.col("label").str.splitn(_MARK, 2)
    parts = label.struct[0].alias("label"), label.struct[1].fill_null("").alias("language")
    spill = store.spill

    def count(segment: Segment) -> pl.DataFrame:
        facts = segment.read_facts(spill).filter(store.is_live(segment))
        return Census.count(facts.select(parts)["label"])

    census = Census(spill)
    for counts in spill.map(count, store.segments):
        census.add(counts)
    stems = pl.Series(list(published), dtype=pl.String).str.replace(_SUFFIX, "")
    room = MAX_FOLDER_SECTIONS - stems.n_unique() if is_update else None
    sections = census.sections(sorted({*published, *stems}), room)
    name, suffix = pl.col("name"), "-" + pl.col("language")
    plain = (suffix == "-") | name.str.ends_with(suffix)

    def relabel(segment: Segment) -> tuple[Ticket, pl.DataFrame]:
        facts = segment.read_facts(spill)
        named = facts.with_columns(parts)
        named = named.with_columns(name="=" + sections.of(named["label"]))
        facts = facts.with_columns(
            named.select(label=pl.when(plain).then(name).otherwise(name + suffix))
        )
        counts = Census.count(facts["label"].filter(store.is_live(segment)))
        return spill.put(facts), counts

    store.census = Census(spill)
    for number, (facts, counts) in enumerate(spill.map(relabel, list(store.segments))):
        store.segments[number] = replace(store.segments[number], facts=facts)
        store.census.add(counts)


def _known(given: pl.Series) -> pl.Series:
    spelt = codes(given)
    usable = spelt.str.contains(CODE) & (spelt.str.to_lowercase() != X_DEFAULT)
    return spelt.set(~usable.fill_null(False), None)
