"""Reading shapes that nothing was tuned to, ranked by time per unpacked byte against plain XML.

To pick some: python -m benchmarks read_shapes --only cdata urls
"""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import polars as pl
from isal import igzip

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit

DELAY = 0.1
_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
_FOLDERS = ("products", "reviews", "blog", "brands", "help")
_LANGUAGES = "ar bg cs da de el en es et fi fr he hi hr hu id it ja ko lt lv nl pl pt ro ru sk sv"
_LANGUAGES += " tr uk"
_PLAIN = "<url><loc>{loc}</loc><lastmod>{day}</lastmod></url>"
_IMAGE = "<image:image><image:loc>{{base}}upload/{{slug}}-{}.jpg</image:loc></image:image>"
_EXTENDED = f'xmlns="{_NAMESPACE}" xmlns:xhtml="http://www.w3.org/1999/xhtml"'
_EXTENDED += ' xmlns:image="http://www.google.com/schemas/sitemap-image/1.1"'
_RUSSIAN = "абвгдеиклмнопрст"
_ROW = pl.col("row")


@dataclass(frozen=True)
class Shape:
    """`entry` is a template. A shape of huge entries has only one URL in `thinned`.

    `most` is the URLs in a file. `letters` has the 16 letters of its words, as a URL spells them.
    """

    entry: str = _PLAIN
    root: str = "urlset"
    declares: str = f'xmlns="{_NAMESPACE}"'
    files: int = 1
    most: int | None = None
    thinned: int = 1
    sections: int = len(_FOLDERS)
    copies: int = 1
    languages: Sequence[str] = ()
    letters: Sequence[str] = "0123456789abcdef"
    is_broken: bool = False
    is_live: bool = False


SHAPES = {
    "plain": Shape(),
    "pretty": Shape("  <url>\n    <loc>{loc}</loc>\n    <lastmod>{day}</lastmod>\n  </url>"),
    "cdata": Shape(_PLAIN.replace("{", "<![CDATA[{").replace("}", "}]]>")),
    "comments": Shape(f"<!-- page {{row}} -->\n{_PLAIN}"),
    "commented-tags": Shape(_PLAIN.replace("</url>", "<!-- <priority>1</priority> --></url>")),
    "prefixed": Shape(
        _PLAIN.replace("<", "<s:").replace("<s:/", "</s:"), "s:urlset", f'xmlns:s="{_NAMESPACE}"'
    ),
    "broken": Shape(is_broken=True),
    "long-urls": Shape(_PLAIN.replace("{loc}", "{loc}?q=" + "{slug}+" * 30), thinned=5),
    "full-files": Shape(
        _PLAIN.replace("{loc}", "{loc}?q=" + "{slug}+" * 40), thinned=10, most=50_000
    ),
    "alternates": Shape(
        _PLAIN.replace("</url>", "{links}</url>"),
        declares=_EXTENDED,
        thinned=25,
        languages=_LANGUAGES.split(),
    ),
    "all-fields": Shape(
        _PLAIN.replace("</url>", "<changefreq>daily</changefreq><priority>0.8</priority></url>\r")
    ),
    "russian": Shape(letters=list(map(quote, _RUSSIAN)), thinned=2),
    "russian-unencoded": Shape(letters=_RUSSIAN),
    "russian-hreflang": Shape(
        _PLAIN.replace("</url>", "{links}" + _IMAGE.format(1) + _IMAGE.format(2) + "</url>"),
        declares=_EXTENDED,
        thinned=10,
        languages=("ru", "az", "en"),
        letters=list(map(quote, _RUSSIAN)),
    ),
    "images": Shape(
        _PLAIN.replace("</url>", _IMAGE.format(1) + "</url>"), declares=_EXTENDED, thinned=2
    ),
    "duplicates": Shape(copies=2),
    "one-url": Shape(_PLAIN.replace("{loc}", "{base}tea")),
    "sections": Shape(files=400, sections=400),
    "small-files": Shape(files=20_000),
    "small-broken": Shape(files=20_000, is_broken=True),
    "http": Shape(is_live=True),
}
_CALLS = {
    "urls": "urls(tree, output=out + '.parquet')",
    "check": "check(tree, base_url=base)",
    "diff": "diff(tree, tree, rows=False)",
    "split": "split(tree, base_url=base, out=out)",
}
COMMANDS = [name + call for name in _CALLS for call in ("", "()")]


def run(bench: Bench) -> None:
    shapes, commands = bench.picked(SHAPES), bench.picked(COMMANDS)
    ranking = []
    with contextlib.ExitStack() as stack:
        names = dict.fromkeys(("plain", *shapes))
        trees = {name: stack.enter_context(_tree(bench, name)) for name in names}
        sizes = [size for _, _, size in trees.values()]
        for command in commands:
            each = (_command(bench, command, name, *tree[:2]) for name, tree in trees.items())
            timings = bench.compare(f"{command} by shape", *each)
            costs = [timing.seconds / size for timing, size in zip(timings, sizes, strict=True)]
            ranking += [(c / costs[0], command, n) for c, n in zip(costs, trees, strict=True)][1:]
    print(f"\nTime per unpacked byte against plain, {bench.size:,} URLs")
    for ratio, command, name in sorted(ranking, reverse=True):
        fewer = f"  ({_count(bench, SHAPES[name]):,} URLs)" * (SHAPES[name].thinned > 1)
        print(f"  {ratio:6.2f}x  {command:8} {name}{fewer}")


def _command(bench: Bench, command: str, name: str, tree: str, base: str) -> Command:
    out = bench.folder / "out"
    if command.endswith("()"):
        code = "import sys, sitemapkit; _, tree, base, out = sys.argv; sitemapkit."
        code += _CALLS[command.removesuffix("()")]
        arguments = [sys.executable, "-c", code, tree, base, out]
    else:
        options = {
            "urls": ["--output", f"{out}.parquet"],
            "check": ["--base-url", base],
            "diff": [tree],
            "split": ["--base-url", base, "--out", out],
        }
        arguments = sitemapkit(command, tree, *options[command])
    exits = [int(SHAPES[name].is_broken and not command.endswith("()"))]
    return Command(name, arguments, partial(bench.scratch, "out"), exits)


@contextlib.contextmanager
def _tree(bench: Bench, name: str) -> Iterator[tuple[str, str, int]]:
    """Yield the tree's address, its public address and its unpacked bytes."""
    shape = SHAPES[name]
    make = partial(_write, shape, _count(bench, shape))
    if not shape.is_live:
        folder = bench.cached(f"shape-{name}", partial(make, BASE_URL))
        yield str(folder), BASE_URL, int((folder / "size").read_text())
        return
    folder = bench.scratch("shape-live")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Distant, directory=folder)) as server:
        base = f"http://127.0.0.1:{server.server_port}/"
        make(base, folder)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{base}sitemap.xml", base, int((folder / "size").read_text())
        server.shutdown()


class _Distant(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        time.sleep(DELAY)
        super().do_GET()

    def log_message(self, *_: object) -> None:
        pass


def _count(bench: Bench, shape: Shape) -> int:
    group = len(shape.languages) or 1
    return max(bench.size // shape.thinned // group, 1) * group


def _write(shape: Shape, count: int, base: str, folder: Path) -> None:
    folder.mkdir()
    most = shape.most or 50_000 // shape.thinned
    per_file = min(-(-count // shape.files), most)
    step = most // per_file * per_file
    names, size = [], 0
    for start in range(0, count, step):
        entries = _entries(shape, base, count, range(start, min(start + step, count)))
        for offset in range(0, len(entries), per_file):
            lines = entries[offset : offset + per_file]
            if shape.is_broken:
                lines[len(lines) // 2] = lines[len(lines) // 2].replace("</lastmod>", "</LastMod>")
            body = "\n".join(lines)
            data = f"""<?xml version="1.0" encoding="UTF-8"?>
<{shape.root} {shape.declares}>\n{body}\n</{shape.root}>\n""".encode()
            section = _section(shape, (start + offset) * shape.sections // count)
            names.append(f"sitemap-{section}-{len(names) + 1}.xml.gz")
            (folder / names[-1]).write_bytes(igzip.compress(data))
            size += len(data)
    listed = "".join(f"<sitemap><loc>{base}{name}</loc></sitemap>\n" for name in names)
    index = f'<sitemapindex xmlns="{_NAMESPACE}">\n{listed}</sitemapindex>\n'
    (folder / "sitemap.xml").write_text(index)
    (folder / "robots.txt").write_text(f"Sitemap: {base}sitemap.xml\n")
    (folder / "size").write_text(str(size + len(index)))


def _section(shape: Shape, number: int) -> str:
    letters = "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return _FOLDERS[number % len(_FOLDERS)] + letters * (shape.sections > len(_FOLDERS))


def _entries(shape: Shape, base: str, count: int, rows: range) -> list[str]:
    group = len(shape.languages) or 1
    page = _ROW % -(-count // shape.copies) // group
    spelling = dict(zip(b"0123456789abcdef", shape.letters, strict=True))
    words = pl.Series([f"{n * 2654435761 % 16**7:x}".translate(spelling) for n in range(5000)])
    slug = pl.concat_str(
        (pl.lit(words).gather(page.hash(n) % len(words)) for n in range(3)), separator="-"
    )
    sections = pl.Series([_section(shape, n) for n in range(shape.sections)])
    section = pl.lit(sections).gather(page * group * shape.sections // count)
    day = pl.datetime(2024, 1, 1) + pl.duration(seconds=page.hash() % 50_000_000)
    frame = pl.select(row=pl.int_range(rows.start, rows.stop)).with_columns(
        slug=slug, path=pl.format("{}/{}-{}", section, slug, page), day=day.dt.strftime("%FT%TZ")
    )
    folders = pl.Series([f"{code}/" for code in shape.languages] or [""])
    link = '<xhtml:link rel="alternate" hreflang="{0}" href="{1}{0}/{{path}}"/>'
    links = "".join(link.format(code, base) for code in shape.languages)
    frame = frame.with_columns(loc=base + pl.lit(folders).gather(_ROW % group) + pl.col("path"))
    template = shape.entry.replace("{links}", links).replace("{base}", base)
    return frame.select(pl.format(template)).to_series().to_list()
