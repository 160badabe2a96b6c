"""Choosing a day's sample, and reporting on it, against only listing the tree's URLs."""

import json
import os
import re
import shutil
import time
from functools import partial
from pathlib import Path

from isal import igzip

from benchmarks.harness import BASE_URL, Bench, Command, sitemapkit
from benchmarks.inputs import tree
from sitemapkit import UrlStream, inspect
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock


def run(bench: Bench) -> None:
    for shape in bench.shapes:
        ours = tree(bench, shape)
        foreign = bench.cached(f"foreign-{shape}", partial(_disguise, ours))
        _compare(bench, shape, ours)
        _compare(bench, f"foreign-{shape}", foreign)


def _compare(bench: Bench, name: str, folder: Path) -> None:
    login, store = bench.scratch("login.json"), bench.scratch("coverage.sqlite")
    with FakeGoogle(BASE_URL, {}, clock := PassingClock(time.time() - 2 * 86_400)) as google:
        login.write_text(json.dumps(google.login()))
        os.environ["SITEMAPKIT_GOOGLE_API"] = google.url

        def first_day(path: Path) -> None:
            frames = UrlStream(folder, columns=["loc"])
            google.shown = [url for frame in frames for url in frame["loc"].gather_every(50)]
            google.states = dict.fromkeys(google.shown, INDEXED)
            inspect(folder, credentials=login, store=path, clock=clock)

        saved = bench.cached(f"store-{name}-{time.strftime('%F')}", first_day)
        # Google refuses the first call, so what is timed is the choice of all 2,000.
        google.trouble = lambda path, _: _SPENT if "inspect" in path else None
        restore = partial(shutil.copy, saved, store)
        account = ("--credentials", login, "--store", store)
        bench.compare(
            f"coverage ({name})",
            Command("sitemapkit urls", sitemapkit("urls", folder)),
            Command("sitemapkit inspect", sitemapkit("inspect", folder, *account), restore),
            Command("sitemapkit coverage", sitemapkit("coverage", folder, *account[2:]), restore),
        )


_SPENT = 429, {"error": {"message": f"Quota exceeded for {BASE_URL}."}}


def _disguise(ours: Path, out: Path) -> None:
    """Copy a tree without our marks and names, so that sections must come from folders."""
    out.mkdir()
    entries = []
    for number, path in enumerate(sorted(ours.glob("*.gz"))):
        content = re.sub(rb"<!--.*?-->", b"", igzip.decompress(path.read_bytes()), count=1)
        (out / f"sitemap-{number}.xml.gz").write_bytes(igzip.compress(content))
        entries.append(f"<sitemap><loc>{BASE_URL}sitemap-{number}.xml.gz</loc></sitemap>")
    root = '<sitemapindex xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    (out / "sitemap.xml").write_text(f"{root}{''.join(entries)}</sitemapindex>")
