"""`--only` for a section of 1,000 URLs, against a whole first build, with and without hreflang."""

from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command
from benchmarks.inputs import building, shop

NEWS = 1000


def run(bench: Bench) -> None:
    for shape in bench.picked(["plain", "hreflang"]):
        _compare(bench, shape)


def _compare(bench: Bench, shape: str) -> None:
    number = pl.int_range(pl.len())

    def save(rows: pl.LazyFrame, prefix: str, path: Path) -> None:
        if shape == "hreflang":
            language = pl.when(number % 2 == 0).then(pl.lit("en")).otherwise(pl.lit("de"))
            rows = rows.with_columns(language=language, group=pl.format(prefix + "{}", number // 2))
        rows.sink_csv(path)

    def news(first: int) -> Path:
        urls = pl.LazyFrame({"loc": [f"{BASE_URL}news/{first + n}" for n in range(NEWS)]})
        return bench.cached(f"{shape}-news-{first}.csv", lambda path: save(urls, "n", path))

    site = bench.cached(f"{shape}-site.csv", lambda path: save(shop(bench.size), "", path))
    out = bench.folder / "out"
    bench.compare(  # each round of --only changes the tree that the whole build has just made
        f"one section of {NEWS:,} URLs ({shape})",
        Command("whole build", building(site, out, news(0)), lambda: bench.scratch("out")),
        Command("--only, a tenth new", building(news(NEWS // 10), out, "--only", "news")),
    )
