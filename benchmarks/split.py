"""One oversize file to many, against an lxml loop."""

import gzip
import sys
from functools import partial
from pathlib import Path

from benchmarks.harness import BASE_URL, Bench, Command, peer, sitemapkit
from benchmarks.inputs import tree

_LIBRARY = (
    "import sys, sitemapkit; sitemapkit.split(sys.argv[1], base_url=sys.argv[2], out=sys.argv[3])"
)


def run(bench: Bench) -> None:
    out = bench.folder / "out"
    clear = partial(bench.scratch, "out")
    for shape in bench.shapes:
        source = bench.cached(f"{shape}.xml", partial(_join, tree(bench, shape)))
        bench.compare(
            f"split ({shape})",
            Command(
                "lxml iterparse and write",
                peer("split.py", source, BASE_URL, bench.folder / "peer-out"),
                peer=True,
            ),
            Command(
                "sitemapkit.split()", [sys.executable, "-c", _LIBRARY, source, BASE_URL, out], clear
            ),
            Command(
                "sitemapkit split",
                sitemapkit("split", source, "--base-url", BASE_URL, "--out", out),
                clear,
            ),
        )


def _join(folder: Path, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n')
        for part in sorted(folder.glob("*.gz")):
            data = gzip.decompress(part.read_bytes())
            file.write(data[data.index(b"<url>") : data.rindex(b"</urlset>")])
        file.write(b"</urlset>\n")
