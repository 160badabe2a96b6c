"""A night's rebuild and a delta, against a peer's full write and our first build."""

import shutil
from pathlib import Path

import polars as pl

from benchmarks.build import writing_peer
from benchmarks.harness import Bench, Command
from benchmarks.inputs import building, tree, url_list


def run(bench: Bench) -> None:
    shape = bench.shapes[0]
    source, out = url_list(bench, shape), bench.folder / "out"
    rows = pl.scan_csv(source).with_row_index("n")
    n = pl.col("n")
    edited = pl.lit("2027-01-01").alias("lastmod")

    def night(path: Path) -> None:
        """One row in 1,000 differs, all over the list: half edited, half replaced by a new URL."""
        rows.select(
            pl.when(n % 2000 == 7).then(pl.col("loc") + "-new").otherwise("loc"),
            pl.when(n % 2000 == 1007).then(edited).otherwise("lastmod"),
        ).sink_csv(path)

    def delta(path: Path) -> None:
        rows.filter(n % max(bench.size // 1000, 1) == 0).select("loc", edited).sink_csv(path)

    def restore() -> None:
        shutil.copytree(tree(bench, shape), bench.scratch("out"))

    changes = bench.cached(f"{shape}-delta.csv", delta)
    bench.compare(
        f"rebuild ({shape})",
        writing_peer(bench, shape),
        Command("first build", building(source, out), lambda: bench.scratch("out")),
        Command(
            "rebuild, 0.1 % changed",
            building(bench.cached(f"{shape}-night.csv", night), out),
            restore,
        ),
        Command("delta of 1,000 URLs", building(f"--update={changes}", out), restore),
    )
