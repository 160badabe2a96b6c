"""Stores of format 1, as the release that wrote that format left them.

format-1.sqlite has a day's answers and three imports. format-1-weeks.sqlite has three weekly runs,
in the last of which products fell from 90 to 40%, and two of Yandex's tables.
"""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from support.google import DECLINED, PRODUCTS, inspect, sections

import sitemapkit
from sitemapkit.coverage.clock import DAY
from sitemapkit.coverage.store import Export, Store, schema
from sitemapkit.demo.google import PassingClock

THEN = 1_800_000_000
KILLED_AT = """
import os, pathlib, sys
from sitemapkit.coverage.store import store

def connect(place):
    db = real(place)
    db.execute("PRAGMA cache_size = 1")  # so that changes reach the file before the commit
    db.set_trace_callback(lambda statement: sys.argv[1] in statement and os._exit(9))
    return db

real, store._connect = store._connect, connect
store.Store(pathlib.Path("store.db"))
"""
pytestmark = pytest.mark.usefixtures("tree")


def copy(name="format-1-weeks.sqlite"):
    shutil.copy(Path(__file__).with_name(name), "store.db")


def select(query):
    with closing(sqlite3.connect("store.db")) as db:
        return sorted(db.execute(query))


def report(**options):
    found = sitemapkit.coverage("public", store="store.db", clock=PassingClock(THEN), **options)
    return {each.name: each for each in found.sections}


def test_answers_totals_and_tables_still_count():
    copy("format-1.sqlite")
    found = report()
    assert [(s.name, s.method, s.sample, len(s.trend)) for s in found.values()] == [
        ("blog", "totals", 0, 1),
        ("products", "sample", 10, 1),
    ]
    assert (found["blog"].share, found["blog"].reasons[0].pages) == (0.4, 120)
    assert report(engine="yandex")["blog"].low == 1 / 200


def test_the_figures_are_those_that_the_release_reported():
    copy()
    products, blog = report()["products"], report()["blog"]
    assert (blog.share, blog.sample, blog.change.real) == (0.375, 80, False)
    assert (products.share, products.change.verdict) == (pytest.approx(0.397, abs=0.03), "fall")
    assert [round(point.share, 3) for point in products.trend[:2]] == [0.917, 0.921]
    blog = report(engine="yandex")["blog"]
    assert (blog.share, blog.change.real, blog.change.since) == (0.3, True, date(2027, 1, 1))


def test_new_runs_continue_the_trend_and_the_change(google):
    copy()
    google.states |= dict.fromkeys(PRODUCTS[240:], DECLINED)
    google.clock.time = THEN + 8 * DAY
    inspect(google, 160)
    products = sections(google=google)["products"]
    assert (len(products.trend), products.change.verdict) == (4, "fall")


@pytest.mark.parametrize("step", ["INSERT INTO export_parts", "DROP TABLE imports", "COMMIT"])
def test_a_kill_in_the_middle_loses_nothing(step):
    copy()
    before = [
        select("SELECT url, at, indexed, reason FROM answers"),
        select("SELECT site, section, day, urls, share, low, high FROM estimates"),
        select("SELECT digest, name, kind, engine, day, site, rows FROM imports"),
        select("SELECT * FROM calls"),
    ]
    assert subprocess.run([sys.executable, "-c", KILLED_AT, step], check=False).returncode == 9
    with Store(Path("store.db")):
        pass
    assert all(before)
    assert before == [
        select("SELECT url, at, value, reason FROM observations"),
        select("SELECT site, section, day, urls, share, low, high FROM figures"),
        select(
            "SELECT digest, name, kind, engine, day, site, rows"
            " FROM exports JOIN export_parts USING (digest) WHERE number = 0"
        ),
        select("SELECT * FROM calls"),
    ]
    assert select("PRAGMA user_version") == [(2,)]


def test_a_store_that_cannot_be_written_is_reported_on_and_left_as_it_is(monkeypatch):
    copy()
    monkeypatch.setattr("os.access", lambda *_: False)
    assert report()["blog"].share == 0.375
    assert select("PRAGMA user_version") == [(1,)]


def test_a_new_kind_of_table_or_record_needs_no_new_format(monkeypatch):
    monkeypatch.setattr(schema, "ROWS_IN_A_PART", 2)
    rows = pl.DataFrame({"url": PRODUCTS[:5], "depth": range(5)})
    with Store(Path("store.db")) as store:
        store.add_export("d", Export("crawl.csv", "crawl", rows, facts={"crawler": "x"}))
        store.put_record("site", "note", "first", 1, {"text": "чай"})
        [crawl] = store.exports("crawl", "google")
        assert [part.height for part in store.parts(crawl)] == [2, 2, 1]
        assert (store.rows(crawl).equals(rows), crawl.facts) == (True, {"crawler": "x"})
        assert store.records("note") == [("site", "first", 1, {"text": "чай"})]
