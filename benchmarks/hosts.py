"""The same rows on 200 hosts, in mixed order, against one host."""

from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import building, shop, url_list

HOSTS = 200


def run(bench: Bench) -> None:
    def make(path: Path) -> None:
        # Each name is as long as the one host's, so both runs write the same bytes.
        host = (pl.col("loc").hash(1) % HOSTS).cast(pl.String).str.zfill(3)
        loc = pl.format(
            "https://c{}.example.com/{}", host, pl.col("loc").str.strip_prefix(BASE_URL)
        )
        shop(bench.size).with_columns(loc=loc).sink_csv(path)

    one, many = bench.folder / "out", bench.folder / "out-hosts"
    single = building(url_list(bench), one)
    source = bench.cached("hosts.csv", make)
    several = sitemapkit("build", source, "--base-url", "https://{host}/", "--out", many / "{host}")
    bench.compare(
        "build (many hosts)",
        Command("one host", single, lambda: bench.scratch(one.name)),
        Command(f"{HOSTS} hosts", several, lambda: bench.scratch(many.name)),
    )
