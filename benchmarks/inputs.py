"""Seeded inputs in several shapes."""

import random
import subprocess
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import BASE_URL, Bench, execute, sitemapkit

SHAPES = ("inventory", "flat", "russian")
INVENTORY_SCRIPT = Path(__file__).parents[2] / "shared" / "tools" / "make_inventory.py"


def url_list(bench: Bench, shape: str = "inventory") -> Path:
    """Return a CSV of `loc` and `lastmod`."""

    def make(path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            if shape != "inventory":
                file.write("loc,lastmod\n")
                file.writelines({"flat": _flat, "russian": _russian}[shape](bench.size))
            elif INVENTORY_SCRIPT.exists():
                subprocess.run(
                    [sys.executable, INVENTORY_SCRIPT, str(bench.size)], stdout=file, check=True
                )
            else:
                sys.exit(f"{INVENTORY_SCRIPT} is absent. Pass --shapes flat russian.")

    return bench.cached(f"{shape}.csv", make)


def tree(bench: Bench, shape: str = "inventory") -> Path:
    """Return a folder of sitemaps that we built."""
    source = url_list(bench, shape)
    return bench.cached(f"{shape}-tree", lambda out: execute(building(source, out)))


def building(source: object, out: Path, *options: object) -> list[object]:
    """Return the command line of a build."""
    return sitemapkit("build", source, "--base-url", BASE_URL, "--out", out, *options)


def _flat(count: int) -> Iterator[str]:
    """A blog with no folders, days for dates, and no date at all on a third of its pages."""
    rng = random.Random(2)
    words = _words(rng, "abcdefghiklmnoprstuw")
    days = [str(date(2020, 1, 1) + timedelta(n)) for n in range(2000)] + [""] * 1000
    for number in range(count):
        yield f"{BASE_URL}{'-'.join(rng.choices(words, k=4))}-{number}/,{rng.choice(days)}\n"


def _russian(count: int) -> Iterator[str]:
    """A shop where every URL needs encoding."""
    rng = random.Random(3)
    words = _words(rng, "абвгдежзиклмнопрстуя")
    for number in range(count):
        folder = rng.choice(("каталог", "каталог", "каталог", "статьи", "бренды"))
        day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        slug = "-".join(rng.choices(words, k=3))
        yield f"{BASE_URL}{folder}/{slug}-{number},{day}T09:30:00+03:00\n"


def _words(rng: random.Random, letters: str) -> list[str]:
    return ["".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(5000)]
