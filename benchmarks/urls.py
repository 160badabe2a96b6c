"""A tree to Parquet, against ultimate-sitemap-parser, which only has to yield the pages."""

import sys

from benchmarks.harness import BASE_URL, Bench, Command, peer, sitemapkit
from benchmarks.inputs import tree

_LIBRARY = "import sys, sitemapkit; sitemapkit.urls(sys.argv[1], output=sys.argv[2])"


def run(bench: Bench) -> None:
    output = bench.folder / "urls.parquet"
    for shape in bench.shapes:
        folder = tree(bench, shape)
        bench.compare(
            f"urls ({shape})",
            Command(
                "ultimate-sitemap-parser", peer("read.py", folder, BASE_URL, bench.size), peer=True
            ),
            Command("sitemapkit.urls()", [sys.executable, "-c", _LIBRARY, folder, output]),
            Command("sitemapkit urls", sitemapkit("urls", folder, "--output", output)),
        )
