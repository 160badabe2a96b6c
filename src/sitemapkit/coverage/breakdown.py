"""Why pages are not indexed and where in a section they are, from URLs whose status is known.

Rows have the number of their `section`, whether they are `indexed`, and a `weight`: for how many of
the section's URLs each one stands.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.core.table import by_distinct, copied, patch
from sitemapkit.coverage.clock import day_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.keys import among
from sitemapkit.coverage.known_pages import Sections, map_known
from sitemapkit.coverage.reasons import CAUSES, TERMS, cause_of, term_of
from sitemapkit.coverage.results import Part, Reason, ReasonTerm
from sitemapkit.coverage.spilled import KeyRanges, SpilledRows, new_spill
from sitemapkit.coverage.stats.estimator import wilson_low
from sitemapkit.coverage.survey import Survey

EXAMPLES = 3
PARTS_SHOWN = 8
REASONS_COUNTED = 20
SMALLEST_SAMPLE = 10
_Examples = defaultdict[str, list[str]]
_DEPTHS = (1, 2, 3)
_FOLDERS = r"^(?:/[^/?#]+){0,%d}/"
_SUMS = ("urls", "indexed", "squares", "sample")


def reasons(
    rows: pl.DataFrame, counts: Mapping[int, Sequence[tuple[str, float]]], words: Mapping[str, str]
) -> dict[int, tuple[Reason, ...]]:
    """Group each section's missing pages by cause, given rows with a `reason` and a `url`.

    Where a section has `counts` by wording, its rows are only examples. `words` replaces an
    engine's codes. A URL that has left the tree has no `url`, and is no example.
    """
    missing = rows.filter(~pl.col("indexed")).group_by("section", "reason", maintain_order=True)
    found = missing.agg(pl.col("weight").sum(), pl.col("url").drop_nulls().head(EXAMPLES))
    urls = found["url"].explode().drop_nulls()
    readable = dict(zip(urls, urltext.for_people(urls), strict=True))
    weights, examples = defaultdict(list), defaultdict[int, _Examples](lambda: defaultdict(list))
    for section, wording, weight, some in found.iter_rows():
        weights[section].append((wording, weight))
        examples[section][term_of(wording)] += (readable[url] for url in some)
    return {n: _by_cause(given or weights[n], examples[n], words) for n, given in counts.items()}


def _by_cause(
    counts: Sequence[tuple[str, float]], examples: _Examples, words: Mapping[str, str]
) -> tuple[Reason, ...]:
    pages: defaultdict[str, Counter[str]] = defaultdict(Counter)
    by_term: Counter[str] = Counter()
    for wording, count in counts:
        by_term.update({term_of(wording): count})
        pages[cause_of(wording)].update({words.get(wording.upper(), wording): count})
    terms = defaultdict(list)
    for code, count in (+by_term).most_common():
        term = ReasonTerm(code, TERMS[code].title, round(count), tuple(examples[code][:EXAMPLES]))
        terms[TERMS[code].cause].append(term)
    listed = [
        Reason(
            cause,
            CAUSES[cause].title,
            CAUSES[cause].owner,
            round(wordings.total()),
            tuple(text for text, count in wordings.most_common(5) if text and count),
            tuple(url for term in terms[cause] for url in term.examples)[:EXAMPLES],
            CAUSES[cause].advice,
            {text: round(count) for text, count in wordings.most_common(REASONS_COUNTED) if count},
            tuple(terms[cause]),
        )
        for cause, wordings in pages.items()
        if wordings.total()
    ]
    return tuple(sorted(listed, key=lambda reason: -reason.pages))


def parts(context: Context, sections: Sections) -> dict[int, tuple[Part, ...]]:
    """Break sections down by subfolder, language and age, wherever that tells URLs apart."""
    if not sections:
        return {}
    survey, weight, days = context.survey, pl.col("weight"), age_in_days(day_of(context.now))
    age = (
        pl.when(days.is_null())
        .then(pl.lit("no lastmod"))
        .when(days <= 30)
        .then(pl.lit("under a month"))
        .when(days <= 365)
        .then(pl.lit("1 to 12 months"))
        .otherwise(pl.lit("over a year"))
    )

    def count(pages: pl.DataFrame) -> list[pl.DataFrame]:
        sums = pages.select(
            "section", urls=weight, indexed=weight * pl.col("indexed"), squares=weight**2, sample=1
        )
        # Many pages share a directory or a day, so those are counted before they are read.
        by_url = _added(sums.with_columns(name=directories(survey, pages["loc"])))
        by_day = _added(sums.with_columns(lastmod=pages["lastmod"].str.head(len("2000-01-01"))))
        language = survey.languages(by_url["name"])
        facets = (
            by_url.with_columns(name=folders(by_url["name"], language)),
            by_url.with_columns(name=language),
            by_day.with_columns(name=age).drop("lastmod"),
        )
        return [copied(_added(rows)) for rows in facets]

    by_folder, by_language, by_age = counted = [SpilledRows(survey.spill) for _ in range(3)]
    for frames in map_known(survey, sections, count):
        for table, rows in zip(counted, frames, strict=True):
            table.add(rows)
    if not by_age.height:
        return {}
    shown = {
        "subfolder": _weakest_subfolders(by_folder, set(sections)),
        "language": _weakest(by_language),
        "age": _weakest(by_age),
    }
    found = defaultdict[int, tuple[Part, ...]](tuple)
    for by, groups in shown.items():
        named = groups.select(
            "section",
            urltext.readable(groups["name"]),
            "urls",
            "sample",
            share=pl.col("indexed") / pl.col("urls"),
            effective=pl.col("urls") ** 2 / pl.col("squares"),  # Kish's effective sample size
        )
        for section, name, urls, sample, share, effective in named.iter_rows():
            low = share if sections[section].is_census else wilson_low(share, effective)
            high = share if sections[section].is_census else 1 - wilson_low(1 - share, effective)
            found[section] += (Part(by, name, round(urls), share, low, high, sample),)
    return found


def _added(sums: pl.DataFrame) -> pl.DataFrame:
    return sums.group_by(pl.exclude(_SUMS)).agg(pl.col(_SUMS).sum())


def _weakest(
    sums: SpilledRows, prepare: Callable[[pl.DataFrame], pl.DataFrame] = lambda rows: rows
) -> pl.DataFrame:
    """Return the groups with the most pages missing, in the sections that have several."""
    key = (pl.col("name").hash() ^ pl.col("section").hash()).alias("key")

    def sizes(groups: pl.DataFrame) -> pl.DataFrame:
        return groups.group_by("key").agg(pl.sum("sample"))

    def if_large(rows: pl.DataFrame) -> pl.DataFrame:
        rows = prepare(rows).select(key, pl.all())
        return copied(_added(rows.filter(among(rows["key"], large))))

    def first_few(groups: pl.DataFrame) -> pl.DataFrame:
        urls = pl.col("urls")
        ordered = groups.sort(urls * (pl.col("indexed") / urls - 1), "name")
        return copied(ordered.filter(pl.int_range(pl.len()).over("section") < PARTS_SHOWN))

    found: list[pl.DataFrame] = []
    with new_spill() as spill:
        # On a flat site every page is a folder, so groups are first counted without their names.
        counts = KeyRanges(
            spill, sums.map(lambda r: sizes(prepare(r).select(key, "sample"))), sizes
        )
        is_large = pl.col("sample") >= SMALLEST_SAMPLE
        large = pl.concat(counts.map(lambda rows: sizes(rows).filter(is_large)["key"])).sort()
        named = sums.map(if_large) if len(large) else [if_large(next(iter(sums)))]
        for groups in KeyRanges(spill, named, _added).map(lambda rows: first_few(_added(rows))):
            found = [first_few(pl.concat([*found, groups]))]
    return found[0].filter(pl.len().over("section") > 1)


def _weakest_subfolders(by_folder: SpilledRows, undivided: set[int]) -> pl.DataFrame:
    """Take each section's shallowest folders that set enough URLs apart."""

    def depths(sums: pl.DataFrame) -> pl.Series:
        return sums["name"].str.count_matches("/", literal=True) - 1

    def cut_to(depth: int, sums: pl.DataFrame) -> pl.DataFrame:
        own = sums.filter(pl.col("section").is_in(undivided))
        return own.with_columns(patch(own["name"], depths(own) > depth, partial(_cut, depth=depth)))

    deepest = max(by_folder.map(lambda sums: max(depths(sums).unique(), default=0)))
    found = []
    for depth in _DEPTHS[: max(deepest, 1)]:
        if undivided:
            found.append(_weakest(by_folder, partial(cut_to, depth)))
            undivided = undivided - set(found[-1]["section"])
    return pl.concat(found)


def age_in_days(today: date) -> pl.Expr:
    """Count the days since `lastmod`."""
    modified = pl.col("lastmod").str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    return (pl.lit(today) - modified).dt.total_days()


def directories(survey: Survey, urls: pl.Series) -> pl.Series:
    """Cut each URL after its last slash, unless that is the site's top: /ru names a language."""
    url = pl.first().cast(pl.Binary)
    cut = url.bin.head(pl.first().str.find("[^/]*$")).cast(pl.String)
    found = urls.to_frame().select(cut).to_series()
    is_top = found.str.contains("^[^/]*//[^/]*/$") | (found == (survey.tree.site.base_url or ""))
    return urls.zip_with(is_top, found)


def folders(urls: pl.Series, languages: pl.Series) -> pl.Series:
    """Return each URL's first three folders, language aside."""
    plain = pl.col("url").str.splitn("/", 5).struct
    first, below = plain[3], plain[4]
    is_language = first.str.to_lowercase().str.replace("_", "-") == pl.col("language")
    path = (
        pl.when(is_language).then(below).otherwise(pl.concat_str(first, "/" + below).fill_null(""))
    )
    rows = pl.DataFrame({"url": urls, "language": languages})
    found = _cut(rows.select(folder="/" + path.fill_null("")).to_series(), _DEPTHS[-1])
    return urltext.identity(found, repaired=True)  # %d1 and %D1 are one folder


def subfolders(deepest: pl.Series) -> pl.Series:
    """Cut a section's `folders` to the shallowest depth that sets enough URLs apart."""
    for depth in _DEPTHS:
        cut = by_distinct(deepest, partial(_cut, depth=depth))
        if (cut.unique_counts() >= SMALLEST_SAMPLE).sum() > 1:
            break
    return cut


def _cut(paths: pl.Series, depth: int) -> pl.Series:
    return paths.str.extract(_FOLDERS % depth, 0)
