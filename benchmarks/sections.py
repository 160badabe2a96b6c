"""The commands about indexing on 400 sections, against the same URLs in 4."""

import json
import os
import shutil
import time
from functools import partial
from pathlib import Path

import polars as pl

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import shop
from sitemapkit import UrlStream, build, inspect
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock

SECTION_COUNTS = (4, 400)


def run(bench: Bench) -> None:
    login, store = bench.scratch("login.json"), bench.scratch("coverage.sqlite")
    account, report = ("--credentials", login), bench.folder / "report.html"
    # A real `submit` waits for Google's rate, and `inspect` would after 600 calls.
    jobs = {
        "inspect": ("inspect", *account, "--store", store, "--budget", 500, "--refresh-after", 0),
        "coverage": ("coverage", "--store", store),
        "coverage as HTML": ("coverage", "--store", store, "--output", report),
        "submit": ("submit", *account, "--dry-run"),
        "status": ("status", *account),
    }
    with FakeGoogle(BASE_URL, {}, clock := PassingClock(time.time() - 4 * 86_400)) as google:
        login.write_text(json.dumps(google.login()))
        os.environ["SITEMAPKIT_GOOGLE_API"] = google.url

        def first_day(tree: Path, path: Path) -> None:
            urls = pl.concat(UrlStream(tree, columns=["loc"]))["loc"].sort()
            google.states = dict.fromkeys(urls.gather_every(2), INDEXED)
            google.shown = urls.gather_every(50).to_list()
            inspect(tree, credentials=login, store=path, clock=clock)
            clock.sleep(86_400)

        def restore(tree: Path, saved: Path) -> None:
            shutil.copy(saved, store)
            google.inspected.clear()
            google.submitted = {BASE_URL + path.name: 0 for path in tree.glob("*.xml")}

        sites = {}
        for count in SECTION_COUNTS:
            tree = bench.cached(f"tree-of-{count}", partial(_build, bench.size, count))
            name = f"store-of-{count}-{time.strftime('%F')}"
            sites[count] = tree, bench.cached(name, partial(first_day, tree))
        for title, (command, *options) in jobs.items():
            bench.compare(
                title,
                *(
                    Command(
                        f"{count} sections",
                        sitemapkit(command, tree, *options),
                        partial(restore, tree, saved),
                    )
                    for count, (tree, saved) in sites.items()
                ),
            )


def _build(size: int, sections: int, out: Path) -> None:
    rows = shop(size).with_columns(section=pl.format("part{}", pl.int_range(pl.len()) % sections))
    build(rows, base_url=BASE_URL, out=out)
