"""A tree to Parquet, against a parser that only has to count the pages."""

import sys

from benchmarks.harness import BASE_URL, Bench, Command, go_peer, peer, sitemapkit
from benchmarks.inputs import tree

_LIBRARY = "import sys, sitemapkit; sitemapkit.urls(sys.argv[1], output=sys.argv[2])"


def run(bench: Bench) -> None:
    output = bench.folder / "urls.parquet"
    for shape in bench.shapes:
        folder = tree(bench, shape)
        bench.compare(
            f"urls ({shape})",
            _reading_peer(folder, BASE_URL, bench.size),
            Command("sitemapkit.urls()", [sys.executable, "-c", _LIBRARY, folder, output]),
            Command("sitemapkit urls", sitemapkit("urls", folder, "--output", output)),
        )


def _reading_peer(*arguments: object) -> Command:
    if driver := go_peer("go-sitemap-read"):
        return Command("gopher-parse-sitemap", [driver, *arguments], peer=True)
    return Command("ultimate-sitemap-parser", peer("read.py", *arguments), peer=True)
