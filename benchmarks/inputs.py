"""Seeded inputs in several shapes."""

import io
import random
import re
import zipfile
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, execute, sitemapkit
from sitemapkit.core import urltext

SHAPES = ("inventory", "flat", "russian")
# Real words compress far better than random letters, which makes a peer's gzip much faster.
_RUSSIAN_WORDS = (
    *("чай", "кофе", "чайник", "кружка", "набор", "подарок", "сироп", "шоколад", "варенье", "мёд"),
    *("зелёный", "чёрный", "белый", "листовой", "молотый", "стеклянный", "большой", "новый"),
    *("китайский", "индийский", "горный", "травяной", "жасмин", "мята", "лимон", "имбирь"),
    *("бергамот", "упаковка", "грамм", "премиум", "классический", "праздничный"),
)


def url_list(bench: Bench, shape: str = "inventory") -> Path:
    """Return a CSV of `loc` and `lastmod`."""

    def make(path: Path) -> None:
        if shape == "inventory":
            shop(bench.size).sink_csv(path)
            return
        with path.open("w", encoding="utf-8") as file:
            file.write("loc,lastmod\n")
            file.writelines({"flat": _flat, "russian": _russian}[shape](bench.size))

    return bench.cached(f"{shape}.csv", make)


def encoded_list(bench: Bench, shape: str) -> Path:
    """Return the same list with its URLs percent-encoded, for a peer that does not do that."""

    def make(path: Path) -> None:
        rows = pl.read_csv(url_list(bench, shape), infer_schema=False)
        rows.with_columns(urltext.encode(rows["loc"])).write_csv(path)

    return bench.cached(f"{shape}-encoded.csv", make)


def tree(bench: Bench, shape: str = "inventory") -> Path:
    """Return a folder of sitemaps that we built."""
    source = url_list(bench, shape)
    return bench.cached(f"{shape}-tree", lambda out: execute(building(source, out)))


def building(source: object, out: Path, *options: object) -> list[object]:
    """Return the command line of a build."""
    return sitemapkit("build", source, "--base-url", BASE_URL, "--out", out, *options)


def unpacked_bytes(out: Path) -> int:
    """Return the size of the sitemaps in a folder, as each gzip trailer states it."""
    return sum(int.from_bytes(path.read_bytes()[-4:], "little") for path in out.glob("*.gz"))


def shop(count: int) -> pl.LazyFrame:
    """Return `loc` and `lastmod` for a shop with five folders. 3% need encoding, 2% escaping."""
    rng, number = random.Random(4), pl.col("number")

    def choice(values: list[str], seed: int) -> pl.Expr:
        return pl.lit(pl.Series(values)).gather(number.hash(seed) % len(values))

    def slug(letters: str) -> pl.Expr:
        words = _words(rng, letters)
        return pl.concat_str((choice(words, seed) for seed in (1, 2, 3)), separator="-")

    folder = choice(
        ["products"] * 14 + ["blog", "blog", "category", "category", "brands", "help"], 4
    )
    roll, seconds = number.hash(5) % 100, number.hash(6) % 150_000_000 + 1_640_000_000
    name = pl.when(roll < 3).then(slug("абвгдеиклмнопрст")).otherwise(slug("abcdefghiklmnoprstuw"))
    query = pl.when(roll > 97).then(pl.lit("?color=red&size=42")).otherwise(pl.lit(""))
    return (
        pl.select(number=pl.int_range(count))
        .lazy()
        .select(
            loc=pl.format(BASE_URL + "{}/{}-{}{}", folder, name, number, query),
            lastmod=pl.from_epoch(seconds.cast(pl.Int64)).dt.to_string("%Y-%m-%dT%H:%M:%S+00:00"),
        )
    )


def write_xlsx(rows: pl.LazyFrame, path: Path) -> None:
    """Save `loc` and `lastmod` as Excel does: shared strings, and dates as styled numbers."""
    import xlsxwriter

    # A library writes the small parts. It would take a minute over the two large ones.
    with xlsxwriter.Workbook(template := io.BytesIO()) as book:
        dated = book.add_format({"num_format": "yyyy-mm-dd hh:mm"})
        book.add_worksheet().write_row(0, 0, ["loc", "lastmod"], dated)
    row = pl.int_range(2, pl.len() + 2)
    day = pl.col("lastmod").str.to_datetime(time_zone="UTC").dt.epoch("s") / 86_400 + 25_569
    cells = '<row r="{}"><c r="A{}" t="s"><v>{}</v></c><c r="B{}" s="1"><v>{}</v></c></row>'
    more = rows.select(
        sheetData=pl.format(cells, row, row, row, row, day).str.join(""),
        sst=pl.format("<si><t>{}</t></si>", pl.col("loc").str.replace_all("&", "&amp;")).str.join(
            ""
        ),
    ).collect()
    with (
        zipfile.ZipFile(template) as parts,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name in parts.namelist():
            text = re.sub(
                r'<dimension [^>]*>| (?:count|uniqueCount)="2"', "", parts.read(name).decode()
            )
            for element in more:
                text = text.replace(end := f"</{element.name}>", element.item() + end)
            archive.writestr(name, text)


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
    for number in range(count):
        folder = rng.choice(("каталог", "каталог", "каталог", "статьи", "бренды"))
        day = f"2026-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        slug = "-".join(rng.choices(_RUSSIAN_WORDS, k=3))
        yield f"{BASE_URL}{folder}/{slug}-{number},{day}\n"


def _words(rng: random.Random, letters: str) -> list[str]:
    return ["".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(5000)]
