"""`pages` and `coverage` with a crawl and logs, against only listing the tree's URLs.

The crawl has 95% of the URLs. The logs have a visit for every five URLs, over two weeks. The
store also has a day's sample, in which every section is weak, so that drivers are searched for.
"""

import json
import os
import shutil
import time
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command, execute, sitemapkit
from benchmarks.inputs import tree
from benchmarks.logs import DAYS
from sitemapkit import UrlStream, inspect
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock

BY_NAME_ONLY = True


def run(bench: Bench) -> None:
    for shape in bench.shapes:
        folder = tree(bench, shape)
        name = f"pages-store-{shape}-{time.strftime('%F')}"
        given = (folder, "--store", bench.cached(name, partial(_fill_store, bench, folder)))
        bench.compare(
            f"pages ({shape})",
            Command("sitemapkit urls", sitemapkit("urls", folder)),
            Command("sitemapkit pages", sitemapkit("pages", *given)),
            Command("sitemapkit coverage", sitemapkit("coverage", *given)),
        )


def _fill_store(bench: Bench, folder: Path, store: Path) -> None:
    inputs = bench.scratch("crawl-and-log")
    inputs.mkdir()
    indexed: list[str] = []
    with (inputs / "crawl.csv").open("wb") as crawl, (inputs / "access.log").open("wb") as log:
        for number, frame in enumerate(UrlStream(folder, columns=["loc"])):
            _crawl(frame).write_csv(crawl, include_header=not number)
            _hits(frame).write_csv(log, include_header=False, quote_style="never")
            indexed += frame["loc"].gather_every(10).to_list()
    execute(sitemapkit("import", *inputs.iterdir(), "--site", BASE_URL, "--store", store))
    clock, login = PassingClock(time.time() - 86_400), inputs / "login.json"
    with FakeGoogle(BASE_URL, dict.fromkeys(indexed, INDEXED), clock) as google:
        login.write_text(json.dumps(google.login()))
        os.environ["SITEMAPKIT_GOOGLE_API"] = google.url
        inspect(folder, credentials=login, store=store, clock=clock)
    shutil.rmtree(inputs)


def _number(seed: int, below: int) -> pl.Expr:
    return pl.col("loc").hash(seed) % below


def _crawl(urls: pl.DataFrame) -> pl.DataFrame:
    address = pl.when(_number(1, 100) == 0).then(pl.col("loc") + "-unlisted").otherwise("loc")
    columns = {
        "Address": address,
        "Status Code": pl.lit(200),
        "Indexability": pl.lit("Indexable"),
        "Canonical Link Element 1": address,
        "Crawl Depth": _number(2, 9),
        "Unique Inlinks": _number(3, 200),
        "Word Count": _number(4, 2_000),
    }
    return urls.filter(_number(5, 20) > 0).select(**columns)


def _hits(urls: pl.DataFrame) -> pl.DataFrame:
    start = datetime.now(UTC) - timedelta(DAYS)
    moment = pl.lit(start) + pl.duration(seconds=_number(6, DAYS * 86_400))
    line = pl.format(
        '192.0.2.1 - - [{} +0000] "GET /{}{} HTTP/1.1" 200 5 "-" "Googlebot/2.1"',
        moment.dt.strftime("%d/%b/%Y:%H:%M:%S"),
        pl.col("loc").str.strip_prefix(BASE_URL),
        pl.when(_number(7, 5) == 0).then(pl.lit("?sort=price")).otherwise(pl.lit("")),
    )
    return urls.filter(_number(8, 5) == 0).select(line)
