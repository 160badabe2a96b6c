"""A Russian shop with hreflang and images, against npm's sitemap; and the cost of encoding."""

import json
import random
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import BASE_URL, PEERS, Bench, Command, execute
from benchmarks.inputs import building, unpacked_bytes, url_list

PEER = "sitemap@9.0.1"
LANGUAGES = ("ru", "uk", "kk", "be")
MANY_LANGUAGES = (
    *LANGUAGES,
    *("az", "bg", "cs", "da", "de", "el", "en", "es", "et", "fi", "fr", "hu", "hy"),
    *("it", "ka", "ky", "lt", "lv", "nl", "pl", "pt", "ro", "sk", "sv", "tr", "uz"),
)
# The peer closes a file only by count, so it is given one that keeps within the byte limit.
PEER_URLS_PER_FILE = 25_000


class Product(NamedTuple):
    """A page in every language: its URL by code, and what the versions share."""

    urls: dict[str, str]
    lastmod: str
    images: list[str]


def run(bench: Bench) -> None:
    _shop(bench)
    _shapes(bench)
    _encoding(bench)


def nested(bench: Bench) -> Path:
    """Return JSON Lines in which each page lists its four alternates and two images."""
    return bench.cached("shop.jsonl", lambda path: _write_nested(path, _products(bench.size)))


def flat(bench: Bench) -> Path:
    """Return the same shop as a spreadsheet, with a language and a group in place of links."""
    return bench.cached("shop.csv", lambda path: _write_flat(path, _products(bench.size)))


def shapes(size: int) -> dict[str, Callable[[Path], None]]:
    """Return what writes each of the shapes that are hard on memory, by its file's name."""

    def by_language(path: Path, write: Callable[..., None]) -> None:
        for code in LANGUAGES:
            write(path, _products(size), [code])

    def one_way(urls: dict[str, str], code: str) -> dict[str, str]:
        return urls if code == LANGUAGES[0] else {}

    def with_home(urls: dict[str, str], _: str) -> dict[str, str]:
        return urls | {"x-default": BASE_URL}

    def one_default(path: Path) -> None:
        path.write_text(json.dumps({"loc": BASE_URL}) + "\n")
        _write_nested(path, _products(size), links=with_home)

    few = size // 5  # which still makes a few more bytes than the other shapes
    return {
        "far-apart.jsonl": partial(by_language, write=_write_nested),
        "far-apart.csv": partial(by_language, write=_write_flat),
        "one-way.jsonl": lambda path: _write_nested(path, _products(size), links=one_way),
        "one-x-default.jsonl": one_default,
        "30-languages.jsonl": lambda path: _write_nested(path, _products(few, MANY_LANGUAGES)),
        "30-languages.csv": lambda path: _write_flat(path, _products(few, MANY_LANGUAGES)),
    }


def _write_nested(
    path: Path,
    products: Iterable[Product],
    codes: Sequence[str] = (),
    links: Callable[[dict[str, str], str], dict[str, str]] = lambda urls, _: urls,
) -> None:
    with path.open("a", encoding="utf-8") as file:
        for urls, lastmod, images in products:
            for code in codes or urls:
                own = [{"hreflang": c, "href": url} for c, url in links(urls, code).items()]
                row = {"loc": urls[code], "lastmod": lastmod, "images": images, "alternates": own}
                file.write(json.dumps(row, ensure_ascii=False) + "\n")


def _write_flat(path: Path, products: Iterable[Product], codes: Sequence[str] = ()) -> None:
    with path.open("a", encoding="utf-8") as file:
        if not file.tell():
            file.write("loc,lastmod,image_1,image_2,language,group\n")
        for group, (urls, lastmod, images) in enumerate(products):
            for code in codes or urls:
                file.write(f"{urls[code]},{lastmod},{','.join(images)},{code},{group}\n")


def _next_night(size: int) -> Iterator[Product]:
    """One product in 1,000 has a new date, so every file changes."""
    for number, product in enumerate(_products(size)):
        yield product if number % 1000 else product._replace(lastmod="2027-01-01")


def _shop(bench: Bench) -> None:
    if not shutil.which("npm"):
        sys.exit("This case needs Node.js and npm.")
    modules, out, source = bench.folder.resolve() / "npm", bench.folder / "out", nested(bench)
    if not (modules / "node_modules" / "sitemap").exists():
        execute(["npm", "install", "--no-package-lock", "--prefix", modules, PEER])
    peer = ["node", PEERS / "write.mjs", modules, source, BASE_URL, bench.folder / "peer-out"]
    nights = [
        bench.cached(name, partial(write, products=_next_night(bench.size)))
        for name, write in (("night.jsonl", _write_nested), ("night.csv", _write_flat))
    ]
    # Each rebuild finds the tree that the command before it wrote.
    bench.compare(
        "build (Russian shop, four alternates and two images)",
        Command("npm sitemap", [*peer, PEER_URLS_PER_FILE], peer=True),
        Command("sitemapkit, alternates", building(source, out), lambda: bench.scratch("out")),
        Command("  rebuild, 0.1 % changed", building(nights[0], out)),
        Command("sitemapkit, groups", building(flat(bench), out), lambda: bench.scratch("out")),
        Command("  rebuild, 0.1 % changed", building(nights[1], out)),
    )
    print(f"  bytes an entry: {unpacked_bytes(out) / bench.size:,.0f}")


def _shapes(bench: Bench) -> None:
    makers, out = shapes(bench.size), bench.folder / "out"
    sources = {"shop.jsonl": nested(bench)}
    sources |= {name: bench.cached(name, makers[name]) for name in bench.picked(makers)}
    commands = (
        Command(name, building(path, out), lambda: bench.scratch("out"))
        for name, path in sources.items()
    )
    bench.compare("build (hreflang shapes; a fifth of the URLs with 30 languages)", *commands)


def _encoding(bench: Bench) -> None:
    shapes = ("flat", "russian")
    commands = (
        Command(
            f"{shape} list",
            building(url_list(bench, shape), bench.folder / f"out-{shape}"),
            lambda shape=shape: bench.scratch(f"out-{shape}"),
        )
        for shape in shapes
    )
    timings = bench.compare("build (no URL needs encoding, every URL does)", *commands)
    clean, encoded = (
        timing.seconds / unpacked_bytes(bench.folder / f"out-{shape}")
        for shape, timing in zip(shapes, timings, strict=True)
    )
    print(f"  time for each byte written, encoded against clean: {encoded / clean:.2f}")


def _products(count: int, languages: Sequence[str] = LANGUAGES) -> Iterator[Product]:
    rng = random.Random(5)
    words = ["".join(rng.choices("абвгдежзиклмнопрстуя", k=rng.randint(4, 9))) for _ in range(5000)]
    for number in range(count // len(languages)):
        slugs = {code: "-".join(rng.choices(words, k=4)) for code in languages}
        urls = {code: f"{BASE_URL}{code}/каталог/{slug}-{number}" for code, slug in slugs.items()}
        images = [
            f"https://cdn.example.com/фото/{rng.choice(words)}-{number}-{n}.jpg" for n in "12"
        ]
        lastmod = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T09:30:00+03:00"
        yield Product(urls, lastmod, images)
