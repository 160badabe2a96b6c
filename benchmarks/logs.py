"""Reading a gzipped access log, a tenth of it from crawlers, against grep and GoAccess.

The size is the number of lines. GoAccess is timed if it is on the PATH.
"""

import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import polars as pl
from zlib_ng import gzip_ng

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit

BY_NAME_ONLY = True
DAYS = 14
_CHUNK = 500_000
_CRAWLERS = (
    *(
        "Mozilla/5.0 (Linux; Android 6.0.1; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, "
        "like Gecko) Chrome/131.0.6778.69 Mobile Safari/537.36 (compatible; Googlebot/2.1; "
        "+http://www.google.com/bot.html)",
    )
    * 2,
    "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
)
_BROWSERS = tuple(
    f"Mozilla/5.0 ({system}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{n}.0.0.0 Safari/537.36"
    for system in ("Windows NT 10.0; Win64; x64", "Linux; Android 10; K", "X11; Linux x86_64")
    for n in range(120, 140)
)
_FOLDERS = ("products/item", "products/model", "blog/post", "%D0%BA%D0%B0%D1%82/page")


def run(bench: Bench) -> None:
    log = bench.cached("access.log.gz", lambda path: write_log(path, bench.size))
    store = bench.scratch("logs.sqlite")
    ours = sitemapkit("import", log, "--site", BASE_URL, "--store", store)
    commands = [
        Command("zcat | grep -c Googlebot", _piped(log, "grep -c Googlebot")),
        Command("sitemapkit import", ours, lambda: store.unlink(missing_ok=True)),
    ]
    if shutil.which("goaccess"):
        version = subprocess.check_output(["goaccess", "--version"], text=True).split()[2]
        report = bench.scratch("goaccess.json")
        goaccess = f"goaccess - --log-format=COMBINED --jobs=2 --no-progress -o '{report}'"
        commands.append(
            Command(f"GoAccess {version.rstrip('.')}", _piped(log, goaccess), peer=True)
        )
    bench.compare("access log", *commands)


def write_log(path: Path, lines: int) -> None:
    """Write two weeks in the combined format, on a site with a page for every twenty lines."""

    def number(seed: int, below: int) -> pl.Expr:
        return pl.col("n").hash(seed) % below

    def choice(seed: int, texts: tuple[str, ...]) -> pl.Expr:
        return pl.lit(pl.Series(texts)).gather(number(seed, len(texts)))

    is_crawler, page = number(1, 10) == 0, number(2, max(lines // 20, 1))
    visitor = (pl.col("n") // 200 + number(3, 20)).hash(4)  # each stays for a few pages
    line = pl.format(
        '{} - - [{} +0300] "GET /{}-{} HTTP/1.1" {} {} "{}" "{}"',
        pl.when(is_crawler)
        .then(pl.format("192.0.2.{}", number(5, 256)))
        .otherwise(pl.format("10.{}.{}.{}", *(visitor // 256**n % 256 for n in range(3)))),
        (
            pl.lit(datetime(2027, 3, 1)) + pl.duration(seconds=pl.col("n") * DAYS * 86_400 // lines)
        ).dt.strftime("%d/%b/%Y:%H:%M:%S"),
        pl.lit(pl.Series(_FOLDERS)).gather(page % len(_FOLDERS)),
        page,
        choice(6, ("200",) * 17 + ("301", "304", "404")),
        number(7, 90_000),
        pl.when(is_crawler)
        .then(pl.lit("-"))
        .otherwise(choice(8, ("-", BASE_URL, "https://ya.ru/"))),
        pl.when(is_crawler).then(choice(9, _CRAWLERS)).otherwise(choice(10, _BROWSERS)),
    )
    with gzip_ng.open(path, "wb", compresslevel=6) as file:
        for start in range(0, lines, _CHUNK):
            numbers = pl.select(n=pl.int_range(start, min(start + _CHUNK, lines)))
            file.write(numbers.select(line.str.join("\n") + "\n").item().encode())


def _piped(log: Path, command: str) -> list[object]:
    return ["sh", "-c", f'zcat "$0" | {command}', log]
