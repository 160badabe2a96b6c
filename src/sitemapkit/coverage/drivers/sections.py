"""Searches each weak section for drivers, among all that is known of its pages."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.table import by_distinct, copied
from sitemapkit.coverage import breakdown
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.crawls.stored import Crawls
from sitemapkit.coverage.drivers.search import find_drivers
from sitemapkit.coverage.drivers.splits import MIN_ANSWERS, OPPOSITE
from sitemapkit.coverage.evidence.base import Context, Evidence
from sitemapkit.coverage.known_pages import map_known, smallest_keys
from sitemapkit.coverage.logs.stored import Visits
from sitemapkit.coverage.results import Driver, Part, SectionCoverage
from sitemapkit.coverage.spilled import Span, SpilledRows, partitioned

MOST_ANSWERS = 50_000  # of a section's table; more would not find a smaller gap than is named
_NOT_TRIED = ("declared_canonical", "reached")  # `indexable` and `depth` say the same


def with_drivers(
    context: Context,
    sections: Sequence[SectionCoverage],
    detailed: Mapping[str, Evidence],
    crawls: Crawls,
    visits: Visits,
) -> list[SectionCoverage]:
    """Add drivers to the sections that are `detailed` by a random sample or a nearly full table."""
    weak = [
        s for s in sections if s.name in detailed and detailed[s.name].sample >= 2 * MIN_ANSWERS
    ]
    if not weak:
        return list(sections)
    evidence = {number: detailed[section.name] for number, section in enumerate(weak)}
    found = {}
    for number, rows in _answers(context, evidence, crawls, visits).items():
        section, own = weak[number], pl.concat(rows).sort("key")
        values = _columns(own)
        values = pl.DataFrame([column for column in values if _can_tell(column)])
        drivers = find_drivers(
            own["indexed"],
            values,
            weights=own["weight"] if own["weight"].n_unique() > 1 else None,
            is_sample=own.height < evidence[number].sample or not evidence[number].is_census,
        )
        broken_down = {part.by for part in section.parts}
        sides = [p for d in drivers if d.by not in broken_down for p in _sides(d, section.urls)]
        found[section.name] = replace(
            section,
            drivers=tuple(driver.by for driver in drivers),
            splits=tuple(drivers),
            drivers_tried=tuple(values.columns),
            parts=(*section.parts, *sides),
        )
    return [found.get(section.name, section) for section in sections]


def _answers(
    context: Context, evidence: Mapping[int, Evidence], crawls: Crawls, visits: Visits
) -> dict[int, SpilledRows]:
    """Return each section's `key`, `indexed`, `weight`, and `values`: all that is known of it."""
    # Keys are hashes, so the smallest are a random sample.
    last_keys = smallest_keys(evidence, MOST_ANSWERS)
    sampled = pl.concat(each.rows["key"] for each in evidence.values())
    last = max((last_keys[n] for n, each in evidence.items() if each.table), default=0)
    columns = crawls.columns(Span(0, last).holds() | pl.col("key").is_in(sampled.implode()))
    survey, age = context.survey, breakdown.age_in_days(day_of(context.now))

    def join(span: Span, rows: pl.DataFrame) -> pl.DataFrame:
        return visits.joined(span, columns.joined(span, rows))

    def described(pages: pl.DataFrame) -> pl.DataFrame:
        found = [c for c in columns.of(pages) if c.name not in _NOT_TRIED]
        found = [c.cast(pl.String) if c.name == "http_status" else c for c in found]  # no scale
        if visits:
            found.append(visits.of(pages)["visits"])
        folders = by_distinct(
            breakdown.directories(survey, pages["loc"]),
            lambda urls: breakdown.folders(urls, survey.languages(urls)),
        )
        values = copied(pages.select(*found, age=age, subfolder=folders))
        return pages.select("section", "key", "indexed", "weight", values=values.to_struct())

    answers = map_known(survey, evidence, described, last_keys, join, columns.bytes + visits.bytes)
    return partitioned(survey.spill, answers, lambda rows: rows["section"])


def _columns(answers: pl.DataFrame) -> pl.DataFrame:
    values = answers["values"].struct.unnest()
    return values.with_columns(urltext.readable(breakdown.subfolders(values["subfolder"])))


def _can_tell(column: pl.Series) -> bool:
    """Leave out a column with one value. That a crawl lacks a URL shows in `depth` already."""
    is_flag = column.name in ("indexable", "http_status")
    return (column.drop_nulls() if is_flag else column).n_unique() > 1


def _sides(driver: Driver, urls: int) -> list[Part]:
    relations = OPPOSITE | {second: first for first, second in OPPOSITE.items()}
    sides = ((driver.relation, driver.weak), (relations[driver.relation], driver.rest))
    return [
        Part(
            driver.by,
            relation if driver.value is None else f"{relation} {driver.value}",
            round(group.part * urls),
            *(group.share, group.low, group.high, group.answers),
            relation,
            driver.value,
        )
        for relation, group in sides
    ]
