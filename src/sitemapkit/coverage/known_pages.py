"""The URLs whose status a section's evidence gives, be they a sample or a table of millions.

Evidence is given by the number of its `section`, and rows come back with that number.
"""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from sitemapkit.core.parallel import Result
from sitemapkit.core.table import conform
from sitemapkit.coverage.evidence.base import KNOWN, Evidence
from sitemapkit.coverage.spilled import ALL_KEYS, Span, SpilledRows, map_spans
from sitemapkit.coverage.survey import Survey

Sections = Mapping[int, Evidence]
Join = Callable[[Span, pl.DataFrame], pl.DataFrame]
_ROWS = pl.Schema(KNOWN | {"section": pl.Int32})


def map_known(
    survey: Survey,
    sections: Sections,
    work: Callable[[pl.DataFrame], Result],
    last_keys: Mapping[int, int] | None = None,
    join: Join = lambda _, rows: rows,
    table_bytes: int = 0,
) -> Iterator[Result]:
    """Work on batches of `section`, `key`, `indexed`, `weight`, `loc` and `lastmod`.

    Each section stops at its key in `last_keys`. `join` may add columns to the rows of a span, from
    tables of `table_bytes`.
    """
    own = (each.rows.with_columns(section=n) for n, each in sections.items())
    sampled = _up_to(pl.concat([_ROWS.to_frame(), *own]), last_keys).drop("reason")
    if sampled.height:
        pages = survey.kept.with_keys(sampled["key"].unique().sort()).rename({"url": "loc"})
        rows = sampled.join(pages, "key", maintain_order="left")
        joined = map_spans(lambda span: join(span, rows.filter(span.holds())), table_bytes)
        yield work(pl.concat(joined))
    if not (table := _table_of(sections)):
        return

    def found(latest: pl.DataFrame) -> pl.DataFrame:
        rows = _up_to(_counting(latest, sections), last_keys)["key", "place", "section", "indexed"]
        return join(Span.of(rows["key"]) if rows.height else Span(0, 0), rows).drop("key")

    def with_weights(rows: pl.DataFrame) -> Result:
        undated = {} if "lastmod" in rows.columns else {"lastmod": pl.lit(None, pl.String)}
        return work(rows.with_columns(weight=1.0, **undated))

    yield from survey.kept.map_joined(with_weights, table.map(found), keep_all=False)


def smallest_keys(sections: Sections, count: int) -> dict[int, int]:
    """Return for each section the key up to which it has `count` known URLs, or all it has."""
    last_keys = dict.fromkeys(sections, ALL_KEYS.last)
    for number, evidence in sections.items():
        if evidence.rows.height > count:
            last_keys[number] = evidence.rows["key"].sort()[count - 1]
    lacking = {n: count for n, each in sections.items() if each.table and each.sample > count}
    for latest in _table_of(sections) or ():
        if not lacking:
            break
        rows = _counting(latest, {number: sections[number] for number in lacking})
        for (number,), own in rows["section", "key"].partition_by("section", as_dict=True).items():
            if own.height >= lacking[number]:
                last_keys[number] = own["key"][lacking.pop(number) - 1]
            else:
                lacking[number] -= own.height
    return last_keys


def missing_by_reason(sections: Sections, examples: int) -> dict[int, pl.DataFrame]:
    """Return rows of `KNOWN` that stand for each table's pages that are not indexed.

    They are the first few of each reason, of which the first also has the weight of the rest.
    """
    if not (table := _table_of(sections)):
        return {}
    same = ("section", "reason")

    def first_few(rows: pl.DataFrame) -> pl.DataFrame:
        by_reason = rows.group_by(same, maintain_order=True)
        few = by_reason.agg(pl.col("key").head(examples), pl.col("weight").sum())
        few = few.with_columns(pl.col("weight") - pl.col("key").list.len()).explode("key")
        is_first = pl.struct(same).is_first_distinct()
        return few.with_columns(weight=pl.col("weight") * is_first + 1)

    def missing(latest: pl.DataFrame) -> pl.DataFrame:
        rows = _counting(latest.filter(~pl.col("indexed")), sections)
        return first_few(rows.select(*same, "key", weight=1.0))

    found: list[pl.DataFrame] = []
    for rows in table.map(missing):
        found = [first_few(pl.concat([*found, rows]))]
    rows = found[0].with_columns(pl.col("reason").cast(pl.String), indexed=False).sort("key")
    by_section = rows.partition_by("section", as_dict=True)
    return {number: conform(own, KNOWN) for (number,), own in by_section.items()}


def _table_of(sections: Sections) -> SpilledRows | None:
    return next((each.table.rows for each in sections.values() if each.table), None)


def _counting(latest: pl.DataFrame, sections: Sections) -> pl.DataFrame:
    """Keep the rows that count for these sections, and number them."""
    tables = [(each.name, n, each.table.oldest) for n, each in sections.items() if each.table]
    schema = pl.Schema({"group": pl.String, "section": pl.Int32, "oldest": pl.Float64})
    rows = latest.join(pl.DataFrame(tables, schema, orient="row"), "group", maintain_order="left")
    return rows.filter(pl.col("at") >= pl.col("oldest"))


def _up_to(rows: pl.DataFrame, last_keys: Mapping[int, int] | None) -> pl.DataFrame:
    if not last_keys:
        return rows
    numbers, keys = list(last_keys), pl.Series(list(last_keys.values()), dtype=pl.UInt64)
    return rows.filter(pl.col("key") <= pl.col("section").replace_strict(numbers, keys))
