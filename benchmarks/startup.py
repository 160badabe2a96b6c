"""A build of 1,000 URLs, against importing Polars."""

import sys
from dataclasses import replace

from benchmarks.harness import Bench, Command, sitemapkit
from benchmarks.inputs import building, url_list


def run(bench: Bench) -> None:
    bench = replace(bench, size=1000, rounds=9)
    source = url_list(bench, bench.shapes[0])
    bench.compare(
        "start-up",
        Command("import polars", [sys.executable, "-c", "import polars"]),
        Command(
            "sitemapkit build", building(source, bench.folder / "out"), lambda: bench.scratch("out")
        ),
        Command("sitemapkit --help", sitemapkit("--help")),
    )
