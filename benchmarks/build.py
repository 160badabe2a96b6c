"""CSV to gzip, against go-sitemap, or else xml-sitemap-writer."""

import gzip
import sys
import zlib

from benchmarks.harness import BASE_URL, Bench, Command, go_peer, peer
from benchmarks.inputs import building, encoded_list, url_list

_LIBRARY = (
    "import sys, sitemapkit; sitemapkit.build(sys.argv[1], base_url=sys.argv[2], out=sys.argv[3])"
)


def writing_peer(bench: Bench, shape: str) -> Command:
    """Return the fastest writer at hand. It gets the URLs encoded, since it does not do that."""
    arguments = encoded_list(bench, shape), BASE_URL, bench.folder / "peer-out"
    if driver := go_peer("go-sitemap-write"):
        return Command("go-sitemap", [driver, *arguments], peer=True)
    return Command("xml-sitemap-writer", peer("write.py", *arguments), peer=True)


def run(bench: Bench) -> None:
    out = bench.folder / "out"

    def clear() -> None:
        bench.scratch("out")

    for shape in bench.shapes:
        source = url_list(bench, shape)
        bench.compare(
            f"build ({shape})",
            writing_peer(bench, shape),
            Command(
                "sitemapkit.build()", [sys.executable, "-c", _LIBRARY, source, BASE_URL, out], clear
            ),
            Command("sitemapkit build", building(source, out), clear),
        )
        packed = [path.read_bytes() for path in sorted(out.glob("*.gz"))[:20]]
        reference = sum(len(zlib.compress(gzip.decompress(data), 6, 31)) for data in packed)
        print(f"  packed size against zlib 6: {sum(map(len, packed)) / reference:.3f}")
