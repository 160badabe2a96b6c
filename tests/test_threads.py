"""`make test` gives Polars one thread in each process, so these commands are run with many."""

import os
import random
import subprocess
import sys

from support import BASE, content, locs, write

COMMANDS = """
import sys
from pathlib import Path
import sitemapkit

base, out = sys.argv[1:]
options = {"base_url": base, "out": out, "max_urls": 300}
for night in ("first.csv", "second.csv"):
    sitemapkit.build(night, **options)
sitemapkit.build(update=[{"loc": "/en/new"}], remove=["/de/shop/500"], **options)
print(sitemapkit.urls(out).frame.select("loc", "lastmod").rows())
print([(each.rule, each.count) for each in sitemapkit.check(out, base_url=base).findings])
"""


def test_the_number_of_threads_changes_no_result(tmp_path):
    rng = random.Random(0)
    for name, numbers in (("first.csv", range(600)), ("second.csv", range(30, 650))):
        rows = [
            f"/{code}/{folder}/{n},2026-03-{rng.randint(10, 12)},{code},{n},/{rng.randrange(3)}.jpg"
            for n in [*numbers, *numbers[::7]]  # some come twice
            for code, folder in (("en", "shop"), ("de", "shop"), ("ru", "чай"))
        ]
        rng.shuffle(rows)
        write(name, "\n".join(["loc,lastmod,language,group,images", *rows]))

    def result(threads):
        settings = {"POLARS_MAX_THREADS": threads, "SOURCE_DATE_EPOCH": "1800000000"}
        command = [sys.executable, "-c", COMMANDS, BASE, threads]
        printed = subprocess.check_output(command, env=os.environ | settings)
        return printed, {path.name: content(path) for path in (tmp_path / threads).iterdir()}

    assert result("1") == result("8")
    assert len(locs("8")) == 3 * 620
