"""A Russian shop with hreflang and images, against npm's sitemap; and the cost of encoding."""

import json
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import BASE_URL, PEERS, Bench, Command, execute
from benchmarks.inputs import building, unpacked_bytes, url_list

PEER = "sitemap@9.0.1"
LANGUAGES = ("ru", "uk", "kk", "be")
# The peer closes a file only by count, so it is given one that keeps within the byte limit.
PEER_URLS_PER_FILE = 25_000


def run(bench: Bench) -> None:
    _shop(bench)
    _encoding(bench)


def nested(bench: Bench) -> Path:
    """Return JSON Lines in which each page lists its four alternates and two images."""

    def make(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            for urls, lastmod, images in _products(bench.size):
                links = [{"hreflang": code, "href": url} for code, url in urls.items()]
                for url in urls.values():
                    row = {"loc": url, "lastmod": lastmod, "images": images, "alternates": links}
                    file.write(json.dumps(row, ensure_ascii=False) + "\n")

    return bench.cached("shop.jsonl", make)


def flat(bench: Bench) -> Path:
    """Return the same shop as a spreadsheet, with a language and a group in place of links."""

    def make(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            file.write("loc,lastmod,image_1,image_2,language,group\n")
            for group, (urls, lastmod, images) in enumerate(_products(bench.size)):
                for code, url in urls.items():
                    file.write(f"{url},{lastmod},{','.join(images)},{code},{group}\n")

    return bench.cached("shop.csv", make)


def _shop(bench: Bench) -> None:
    if not shutil.which("npm"):
        sys.exit("This case needs Node.js and npm.")
    modules, out, source = bench.folder.resolve() / "npm", bench.folder / "out", nested(bench)
    if not (modules / "node_modules" / "sitemap").exists():
        execute(["npm", "install", "--no-package-lock", "--prefix", modules, PEER])
    peer = ["node", PEERS / "write.mjs", modules, source, BASE_URL, bench.folder / "peer-out"]
    bench.compare(
        "build (Russian shop, four alternates and two images)",
        Command("npm sitemap", [*peer, PEER_URLS_PER_FILE], peer=True),
        Command("sitemapkit, alternates", building(source, out), lambda: bench.scratch("out")),
        Command("sitemapkit, groups", building(flat(bench), out), lambda: bench.scratch("out")),
    )
    print(f"  bytes an entry: {unpacked_bytes(out) / bench.size:,.0f}")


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


def _products(count: int) -> Iterator[tuple[dict[str, str], str, list[str]]]:
    rng = random.Random(5)
    words = ["".join(rng.choices("абвгдежзиклмнопрстуя", k=rng.randint(4, 9))) for _ in range(5000)]
    for number in range(count // len(LANGUAGES)):
        slugs = {code: "-".join(rng.choices(words, k=4)) for code in LANGUAGES}
        urls = {code: f"{BASE_URL}{code}/каталог/{slug}-{number}" for code, slug in slugs.items()}
        images = [
            f"https://cdn.example.com/фото/{rng.choice(words)}-{number}-{n}.jpg" for n in "12"
        ]
        yield urls, f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}T09:30:00+03:00", images
