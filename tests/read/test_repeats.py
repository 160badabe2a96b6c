"""A few URLs that are repeated very often, against a plain count."""

import random

import pytest
from support import BASE, index, urlset, write

import sitemapkit
from sitemapkit.core import spill


@pytest.fixture(autouse=True)
def few_rows_fit_in_memory(monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BYTES", 10_000)
    monkeypatch.setattr(spill, "BUCKET_COUNT", 3)


def write_tree(folder, files):
    for number, urls in enumerate(files):
        write(f"{folder}/{number}.xml", urlset(urls))
    write(f"{folder}/sitemap.xml", index(f"{BASE}{n}.xml" for n in range(len(files))))


def test_check_counts_every_repeat():
    rng = random.Random(1)
    files = [
        [f"{BASE}p/{rng.choice([0, 0, rng.randrange(900)])}" for _ in range(999)] for _ in "ab"
    ]
    files[1] += [f"{BASE}p/0/"] * 300
    write_tree("tree", files)
    listed = files[0] + files[1]
    counts = {x.rule: x.count for x in sitemapkit.check("tree", base_url=BASE).findings}
    assert counts["url_duplicate"] == len(listed) - len(set(listed))
    assert counts["url_twin_slash"] == 1


def test_diff_counts_a_url_once_and_in_its_first_file():
    rng = random.Random(2)
    first_file = {}
    for folder in ("old", "new"):
        files = [[f"{BASE}p/{rng.randrange(400)}" for _ in range(200)] for _ in range(3)]
        write_tree(folder, files)
        first_file[folder] = {url: n for n in (2, 1, 0) for url in files[n]}
    old, new = first_file.values()
    result = sitemapkit.diff("old", "new")
    assert set(result.frame.select("change", "loc").rows()) == {
        *(("added", url) for url in new.keys() - old.keys()),
        *(("removed", url) for url in old.keys() - new.keys()),
        *(("moved", url) for url in old.keys() & new.keys() if old[url] != new[url]),
    }
    assert [(each.name, each.urls) for each in result.sections] == [("p", len(new))]
