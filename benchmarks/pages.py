"""`import`, `pages`, `coverage` and `experiment`, against only listing the tree's URLs.

The crawl has 95% of the URLs. The logs have a visit for every five URLs, over two weeks. The
store also has a day's sample, in which every section is weak, so that drivers are searched for.
A second store has a dated status for nearly every URL in place of the sample.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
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
_FILES = ("crawl.csv", "access.log", "statuses.csv")
_REASONS = (
    "Crawled - currently not indexed",
    "Discovered - currently not indexed",
    "Not found (404)",
)


def run(bench: Bench) -> None:
    for shape in bench.shapes:
        folder = tree(bench, shape)
        today = f"{shape}-{time.strftime('%F')}"
        inputs = bench.cached(f"evidence-{today}", partial(_write_evidence, folder))
        sampled = bench.cached(f"pages-store-{today}", partial(_with_sample, folder, inputs))
        whole = bench.cached(f"statuses-store-{today}", partial(_with_files, inputs, _FILES))
        new = bench.scratch("new.sqlite")
        clear = partial(new.unlink, missing_ok=True)
        split = ("--urls", inputs / "statuses.csv", "--output", bench.scratch("fix.csv"))
        bench.compare(
            f"pages ({shape})",
            Command("sitemapkit urls", sitemapkit("urls", folder)),
            *(Command(f"import {name}", _import(inputs, [name], new), clear) for name in _FILES),
            *(
                Command(f"{command}, {name}", sitemapkit(command, folder, "--store", store))
                for name, store in (("a sample", sampled), ("all statuses", whole))
                for command in ("pages", "coverage")
            ),
            Command(
                "experiment start, all URLs",
                sitemapkit("experiment", "start", "all", folder, *split, "--store", new),
                clear,
            ),
        )


def _write_evidence(folder: Path, inputs: Path) -> None:
    inputs.mkdir()
    with ExitStack() as stack:
        crawl, log, table = (stack.enter_context((inputs / name).open("wb")) for name in _FILES)
        for number, frame in enumerate(UrlStream(folder, columns=["loc"])):
            _crawl(frame).write_csv(crawl, include_header=not number)
            _hits(frame).write_csv(log, include_header=False, quote_style="never")
            _statuses(frame).write_csv(table, include_header=not number)


def _import(inputs: Path, names: Sequence[str], store: Path) -> list[object]:
    files = (inputs / name for name in names)
    return sitemapkit("import", *files, "--site", BASE_URL, "--store", store)


def _with_files(inputs: Path, names: Sequence[str], store: Path) -> None:
    execute(_import(inputs, names, store))


def _with_sample(folder: Path, inputs: Path, store: Path) -> None:
    _with_files(inputs, _FILES[:2], store)
    frames = UrlStream(folder, columns=["loc"])
    indexed = [url for frame in frames for url in frame["loc"].gather_every(10)]
    clock, login = PassingClock(time.time() - 86_400), inputs / "login.json"
    with FakeGoogle(BASE_URL, dict.fromkeys(indexed, INDEXED), clock) as google:
        login.write_text(json.dumps(google.login()))
        os.environ["SITEMAPKIT_GOOGLE_API"] = google.url
        inspect(folder, credentials=login, store=store, clock=clock)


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


def _statuses(urls: pl.DataFrame) -> pl.DataFrame:
    """Deep pages are indexed less often."""
    states = pl.lit(pl.Series([INDEXED] * 5 + [*_REASONS]))
    state = pl.when(_number(2, 9) > 6).then(_number(20, 4) + 4).otherwise(_number(20, 8))
    day = pl.lit(datetime.now(UTC).date()) - pl.duration(days=_number(22, 3) + 1)
    return urls.filter(_number(21, 200) > 0).select(
        url="loc", status=states.gather(state), date=day
    )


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
