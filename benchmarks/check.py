"""Every offline rule, against xmllint with the schema, and on trees where every URL is faulty."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from isal import igzip

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import tree

ROBOTS = f"""User-agent: *
Disallow: /cart/
Disallow: /search/
Disallow: /*?*sort=
Disallow: /*/print/$
Allow: /search/help
Sitemap: {BASE_URL}sitemap.xml
"""
Change = Callable[[bytes], bytes]
FAULTS: dict[str, Change] = {
    "other host": lambda xml: xml.replace(b"<loc>https://shop.", b"<loc>https://staging."),
    "space in URL": lambda xml: xml.replace(b"</loc>", b" x</loc>"),
    "date with no zone": lambda xml: re.sub(rb"[+-]\d\d:\d\d</lastmod>", b"</lastmod>", xml),
    "bare ampersand": lambda xml: xml.replace(b"</loc>", b"?a=1&b=2</loc>"),
}


def run(bench: Bench) -> None:
    schema = ["--schema", bench.schema] if bench.schema else []
    for shape in bench.shapes:
        clean = _variant(bench, shape, "clean", ROBOTS)
        xmllint = ["xmllint", "--noout", "--stream", *schema, *clean.glob("*.gz")]
        bench.compare(
            f"check ({shape})",
            Command(f"xmllint, {'with' if schema else 'no'} schema", xmllint, peer=True),
            Command("sitemapkit check", _checking(clean)),
        )
    if "inventory" in bench.shapes:
        bench.compare("check, every URL faulty", *commands(bench))


def commands(bench: Bench) -> list[Command]:
    """Return the check of a clean tree, then those of faulty ones."""
    variant = partial(_variant, bench, "inventory")
    clean = variant("clean", ROBOTS)
    first = igzip.decompress(max(clean.glob("*.gz"), key=os.path.getsize).read_bytes())
    faulty = {name: variant(name, ROBOTS, change) for name, change in FAULTS.items()}
    faulty["disallowed"] = variant("disallowed", f"{ROBOTS}Disallow: /*/\nAllow: /*.xml\n")
    faulty["duplicate"] = variant("duplicate", ROBOTS, partial(_as_many_from, first))
    return [
        Command("clean", _checking(clean)),
        *(
            Command(name, _checking(folder, "--fail-on", "warning"), exits=[1])
            for name, folder in faulty.items()
        ),
    ]


def _checking(folder: Path, *options: str) -> list[object]:
    return sitemapkit("check", folder, "--base-url", BASE_URL, *options)


def _as_many_from(source: bytes, xml: bytes) -> bytes:
    """Replace a file's entries with as many of another's."""
    head = xml[: xml.index(b"<url>")]
    entries = source[source.index(b"<url>") : source.rindex(b"</urlset>")].splitlines(True)
    return head + b"".join(entries[: xml.count(b"<url>")]) + b"</urlset>\n"


def _variant(
    bench: Bench, shape: str, name: str, robots: str, change: Change | None = None
) -> Path:
    def make(folder: Path) -> None:
        folder.mkdir()
        (folder / "robots.txt").write_text(robots)
        for path in tree(bench, shape).glob("sitemap*"):
            data = path.read_bytes()
            if change and path.suffix == ".gz":
                data = igzip.compress(change(igzip.decompress(data)))
            (folder / path.name).write_bytes(data)

    return bench.cached(f"{shape}-check-{name.replace(' ', '-')}", make)
