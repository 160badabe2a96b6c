"""A build, a rebuild and a check, against the same at a tenth of the size."""

import shutil
from dataclasses import replace

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import building, url_list

BY_NAME_ONLY = True


def run(bench: Bench) -> None:
    small, large = _commands(replace(bench, size=bench.size // 10)), _commands(bench)
    for tenth, whole in zip(small, large, strict=True):
        bench.compare("scale", tenth, whole)


def _commands(bench: Bench) -> list[Command]:
    """Each works on the tree that the one before it left, so give it one round."""
    out = bench.folder / f"{bench.size}-scale-out"
    source = url_list(bench)
    # One row in 1,000 differs, all over the list: half edited, half replaced by a new URL.
    roll = pl.col("loc").hash() % 2000
    night = pl.scan_csv(source).select(
        loc=pl.when(roll == 0).then(pl.col("loc") + "-new").otherwise("loc"),
        lastmod=pl.when(roll == 1).then(pl.lit("2027-01-01")).otherwise("lastmod"),
    )
    changed = bench.cached("scale-night.csv", night.sink_csv)
    size = f"{bench.size:,}"
    return [
        Command(f"build, {size}", building(source, out), lambda: shutil.rmtree(out, True)),
        Command(f"rebuild, {size}", building(changed, out)),
        Command(f"check, {size}", sitemapkit("check", out, "--base-url", BASE_URL)),
    ]
