"""Compare two trees."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import IO
from urllib.parse import urlsplit

import polars as pl

from sitemapkit.build.result import SectionChanges
from sitemapkit.core import table, urltext, xmltext
from sitemapkit.core.addresses import Address
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.faults import Faults
from sitemapkit.core.fetching import Fetching
from sitemapkit.core.findings import Finding
from sitemapkit.core.parallel import ordered_map
from sitemapkit.core.progress import Progress, silent
from sitemapkit.core.spill import Buckets, Spill, numbers
from sitemapkit.output.files import refuse_overwriting
from sitemapkit.output.tables import table_format, write_table
from sitemapkit.read.batch import Batch
from sitemapkit.read.sharing import any_files
from sitemapkit.read.tree import Tree
from sitemapkit.sections.labels import Census, Sections
from sitemapkit.sections.selectors import SectionRules
from sitemapkit.sections.trees import TreeLabeller

KINDS = ("added", "removed", "changed", "moved")
SCHEMA = pl.Schema(
    dict.fromkeys(
        ("change", "loc", "section", "file", "lastmod", "old_section", "old_file", "old_lastmod"),
        pl.String,
    )
)
_CONTENT = (*table.FIELDS[1:], "alternates")
_SIDE = pl.Schema(
    [("key", pl.UInt64), ("content", pl.UInt64)]
    + [(name, pl.String) for name in ("loc", "label", "file", "lastmod")]
)


@dataclass(frozen=True)
class DiffResult:
    """If `complete` is false, a URL that seems added or removed may only be unread."""

    added: int
    removed: int
    changed: int
    moved: int
    sections: tuple[SectionChanges, ...]
    complete: bool
    findings: tuple[Finding, ...]
    frame: pl.DataFrame = field(repr=False, compare=False)
    """A row for each change. It is empty if the rows went to `output`, or `rows` was off."""


def diff(
    old: Address,
    new: Address,
    *,
    output: Address | IO[bytes] | None = None,
    format: str | None = None,
    rows: bool = True,
    sections: SectionRules = (),
    fetching: Fetching | None = None,
    progress: Progress = silent,
) -> DiffResult:
    """Find the URLs that were added, removed, changed, or moved to another file or section.

    The full table goes into the result's frame, or in flat memory into `output` as csv, jsonl or
    parquet. The user's headers go only to the first live site named.
    """
    format = table_format(format, output, default="csv")
    if old == new == "-":
        raise ConfigError("Only one of the two trees can come from standard input.")
    refuse_overwriting(old, output)
    refuse_overwriting(new, output)
    sections, faults = list(sections), Faults()
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with Spill() as spill:
        census, sides, complete = Census(spill), [], True
        for address, access in zip((old, new), _access(old, new, fetching), strict=True):
            with Tree(address, fetching=access, found=faults, progress=progress) as tree:
                sides.append(_read(tree, sections, spill, census))
                tree.require_readable()
                complete &= tree.complete
        settled = census.sections()

        def changes() -> Iterator[pl.DataFrame]:
            pairs = ((sides[0].get(n), sides[1].get(n)) for n in numbers(*sides))
            for found, sizes in ordered_map(lambda pair: _compare(*pair, settled), pairs):
                section = pl.coalesce("section", "old_section")
                for name, kind, count in found.group_by(section, "change").len().iter_rows():
                    totals[name][kind] += count
                for name, count in sizes.iter_rows():
                    totals[name]["urls"] += count
                yield found

        frame = SCHEMA.to_frame()
        if output is not None:
            write_table(changes(), SCHEMA, output, format)
        else:
            frame = pl.concat([frame, *(found for found in changes() if rows)]).sort(
                "change", "loc"
            )
    summary = tuple(
        SectionChanges(name, *(each[key] for key in ("urls", *KINDS)))
        for name, each in sorted(totals.items(), key=lambda item: (-item[1]["urls"], item[0]))
    )
    counts = {kind: sum(each[kind] for each in totals.values()) for kind in KINDS}
    return DiffResult(
        **counts, sections=summary, complete=complete, findings=faults.findings(), frame=frame
    )


def _access(old: Address, new: Address, fetching: Fetching | None) -> list[Fetching | None]:
    """Headers are meant for one site, so a second site does not get them."""
    sites = [urlsplit(str(each)).netloc.rpartition("@")[2].lower() for each in (old, new)]
    apart = fetching and all(sites) and sites[0] != sites[1]
    return [fetching, replace(fetching, headers={}) if fetching and apart else fetching]


def _read(tree: Tree, sections: SectionRules, spill: Spill, census: Census) -> Buckets:
    labeller = TreeLabeller(tree, sections)

    def work(batch: Batch) -> pl.DataFrame:
        rows = (
            batch.all_entries(_CONTENT)
            .with_columns(extensions=_extensions(batch))
            .drop_nulls("loc")
        )
        loc = urltext.identity(rows["loc"])
        # A column that a batch leaves out must count the same as one that is null.
        content = [
            pl.when(pl.col(name).is_not_null()).then(pl.col(name).hash(seed))
            for seed, name in enumerate(_CONTENT)
            if name in rows.columns
        ]
        return table.conform(rows, pl.Schema({"lastmod": pl.String})).with_columns(
            key=loc.hash(),
            content=rows.with_columns(content=pl.sum_horizontal("extensions", *content))["content"],
            loc=loc,
            label=labeller.labels(batch, loc),
            file=batch.of_files(lambda file: file.name, rows.height),
        )

    side = Buckets(spill, _SIDE)
    for rows in tree.map(work, share=any_files):
        side.add(rows)
        census.add(Census.count(rows["label"]))
    return side


def _extensions(batch: Batch) -> pl.Series | pl.Expr:
    """Hash what each entry's extensions say, known to us or not, whatever their prefixes."""
    if not (batch.elements and batch.file.document.kind == "urlset" and batch.has_foreign):
        return pl.lit(0, pl.UInt64)
    found = batch.foreign.filter(pl.col("kind") != "link")
    attributes = pl.col("tag").str.strip_prefix(pl.col("name")).str.strip_chars(" \t\r\n/")
    said = pl.struct("local", attributes, text=pl.lit(xmltext.content(found["text"]))).hash()
    sums = found.select("entry", said=said).group_by("entry", maintain_order=True).sum()
    return batch.elements.spread(sums["entry"], sums["said"]).fill_null(0)


def _compare(
    old: pl.DataFrame, new: pl.DataFrame, sections: Sections
) -> tuple[pl.DataFrame, pl.DataFrame]:
    def prepare(side: pl.DataFrame) -> pl.DataFrame:
        if side["key"].n_unique() < side.height:
            side = side.sort("file", "content").unique("loc", keep="first")
        return side.with_columns(sections.of(side["label"])).drop("key", "label")

    new = prepare(new)
    old = prepare(old).rename(lambda name: name if name == "loc" else f"old_{name}")
    both = new.join(old, on="loc", how="full", coalesce=True)
    files = [pl.col(name).str.strip_suffix(".gz") for name in ("file", "old_file")]
    tests = {
        "added": pl.col("old_file").is_null(),
        "removed": pl.col("file").is_null(),
        "changed": pl.col("content") != pl.col("old_content"),
        "moved": (files[0] != files[1]) | (pl.col("section") != pl.col("old_section")),
    }
    found = (
        both.filter(test).with_columns(change=pl.lit(kind)).sort("loc")
        for kind, test in tests.items()
    )
    return pl.concat(found).select(SCHEMA.names()), new["section"].value_counts()
