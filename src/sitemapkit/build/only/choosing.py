"""Which of the published files, and which of the source's rows, are in the chosen sections."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.build.hreflang.languages import label_parts, without_language
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.previous.published import Published
from sitemapkit.build.store.entry_store import EntryStore
from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.sections.labels import REST, Census, is_named, label_names


def freeze_others(options: BuildOptions, trees: Sequence[Published]) -> None:
    """Mark the files of the sections that were not chosen."""
    chosen = options.only_sections
    for tree in trees:
        for file in tree.files:
            if not (file.section and file.number):
                raise cut_short(tree)
            stem = without_language(file.section) if options.split_languages else file.section
            if file.section in chosen and stem != file.section:
                raise ConfigError(
                    f"With --split-languages, --only takes a section in all its languages: {stem}."
                )
            file.frozen = stem not in chosen


def cut_short(tree: Published) -> SourceError:
    """Return the error for a tree that only the whole list can put right."""
    return SourceError(
        f"A run in {tree.place.address()} was cut short, or a file there is damaged, and --only "
        "cannot repair other sections. Build from the whole list."
    )


def choose_rows(
    store: EntryStore, chosen: Sequence[str], published: set[str], is_own_source: bool
) -> int:
    """Drop the rows of other sections, name the section of the rest, and count the first.

    In a section's own source, a row is in it unless a column or a rule says otherwise. In a list
    of the whole site, folders count too, as they do in a whole build.
    """
    others, spill = [pl.Series(dtype=pl.UInt32)], store.spill
    store.census = Census(spill)
    for number, segment in enumerate(store.segments):
        facts = segment.read_facts(spill)
        labels, languages = label_parts(facts["label"])
        name, named = pl.lit(label_names(labels)), pl.lit(is_named(labels))
        if is_own_source:
            section = pl.when(named).then(name).otherwise(pl.lit(chosen[0]))
        else:
            is_section = named | name.is_in([*published, *chosen])
            section = pl.when(is_section).then(name).otherwise(pl.lit(REST))
        names = pl.select(section).to_series()
        is_chosen, is_live = names.is_in(list(chosen)), store.is_live(segment)
        others.append((is_live & ~is_chosen).arg_true() + segment.start)
        facts = facts.with_columns(label="=" + names + languages)
        store.segments[number] = replace(segment, facts=spill.put(facts))
        store.census.add(Census.count(facts["label"].filter(is_live & is_chosen)))
    store.drop(pl.concat(others))
    return sum(map(len, others))
