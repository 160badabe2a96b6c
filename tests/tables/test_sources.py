import bz2
import csv
import gzip
import io
import json
import lzma
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BASE, locs, pages, rules, walk, write

import sitemapkit
from sitemapkit.tables import lines, objects

ROWS = [(f"{BASE}a,b", "2025-03-09"), (f"{BASE}c", "2025-03-10T01:02:03+03:00")]
EXPECTED = [{"loc": loc, "lastmod": lastmod} for loc, lastmod in ROWS]
FRAME = pl.DataFrame(EXPECTED)
CSV = FRAME.write_csv()
JSONL = FRAME.write_ndjson()


def parquet():
    buffer = io.BytesIO()
    FRAME.write_parquet(buffer)
    return buffer.getvalue()


def built(rows, **options):
    sitemapkit.build(rows, base_url=BASE, out="out", **options)
    return [entry for entries in walk("out").values() for entry in entries]


FORMS = {
    "csv": CSV.encode(),
    "tsv": FRAME.write_csv(separator="\t").encode(),
    "semicolons": FRAME.write_csv(separator=";").encode(),
    "windows": b"\xef\xbb\xbf" + CSV.replace("loc,", "LOC,").replace("\n", "\r\n\r\n").encode(),
    "quoted": FRAME.write_csv(quote_style="always").encode(),
    "jsonl": JSONL.encode(),
    "parquet": parquet(),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("form", FORMS)
def test_content_decides_how_a_file_is_read(form, pack):
    assert built(write("export [1].dat", pack(FORMS[form]))) == EXPECTED


@pytest.mark.parametrize("form", ["csv", "jsonl", "parquet"])
def test_standard_input(cli, form):
    done = cli("build", "-", "--base-url", BASE, "--out", "out", stdin=gzip.compress(FORMS[form]))
    assert done.exit_code == 0
    assert locs("out") == [loc for loc, _ in ROWS]


def test_a_plain_list_keeps_commas_and_its_first_line():
    urls = [f"{BASE}a,b;c", f"{BASE}d"]
    assert built(write("list.txt", f"{urls[0]}\r\n\r\n  /d  ")) == [{"loc": url} for url in urls]


def test_python_rows():
    row = namedtuple("Row", "lastmod loc")
    for rows in (
        FRAME,
        FRAME.lazy(),
        iter(FRAME.iter_slices(1)),
        EXPECTED,
        iter(ROWS),
        [row(lastmod, loc) for loc, lastmod in ROWS],
        [str(write("a.csv", CSV).resolve()), str(write("b.jsonl", JSONL))],
        [Path("a.csv")],
    ):
        assert built(rows) == EXPECTED


def test_python_times_keep_their_own_zone_or_lack_of_one():
    times = [
        date(2025, 3, 9),
        datetime(2025, 3, 9, 23, 30),
        datetime(2025, 3, 9, 23, 30, tzinfo=timezone(timedelta(hours=3))),
        None,
    ]
    entries = built({"loc": f"/{n}", "lastmod": time} for n, time in enumerate(times))
    expected = ["2025-03-09", "2025-03-09", "2025-03-09T23:30:00+03:00", None]
    assert [entry.get("lastmod") for entry in entries] == expected


def test_typed_columns():
    moment = datetime(2025, 3, 9, 1, 2, 3, tzinfo=UTC)
    frame = pl.DataFrame(
        {"loc": ["/a", "/b"], "lastmod": [moment, None], "priority": [0.8, float("nan")]}
    )
    assert built(frame, strict=True) == [
        {"loc": f"{BASE}a", "lastmod": "2025-03-09T01:02:03+00:00", "priority": "0.8"},
        {"loc": f"{BASE}b"},
    ]


def test_a_generator_is_drawn_as_a_stream(monkeypatch):
    monkeypatch.setattr(objects, "CHUNK_ROWS", 100)
    drawn, ahead = 0, []

    def generate():
        nonlocal drawn
        for url in pages("p", 5000):
            drawn += 1
            yield url

    def progress(what, count):
        if what == "rows read":
            ahead.append(drawn - count)

    assert sitemapkit.build(generate(), base_url=BASE, out="out", progress=progress).written == 5000
    assert max(ahead) <= 1000


def test_a_key_that_appears_late_is_read():
    rows = [{"loc": url} for url in pages("p", 300)] + [{"loc": "/last", "priority": 0.3}]
    entries = built(write("rows.jsonl", "\n".join(map(json.dumps, rows))))
    assert {"loc": f"{BASE}last", "priority": "0.3"} in entries


def test_an_unquoted_comma_never_cuts_a_url_short():
    source = write("rows.csv", "loc,lastmod\n/a,\n/b,2025-01-01,\n/red,blue,2025-01-01\n")
    result = sitemapkit.build(source, base_url=BASE, out="out")
    assert rules(result)["row_ragged"] == result.rejected == 1
    assert locs("out") == [f"{BASE}a", f"{BASE}b"]


def test_a_stray_quote_loses_no_row():
    assert len(built(write("rows.csv", 'loc,note\n/tv-42",x\n/b,x\n/c,5" x\n/d,x\n'))) == 4


@given(st.lists(st.text('ab,"\n ', max_size=6), min_size=1, max_size=30))
def test_rows_and_lines_match_the_csv_module(tmp_path, monkeypatch, notes):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 40)
    monkeypatch.setattr("sitemapkit.tables.files.BLOCK_BYTES", 40)
    text = io.StringIO()
    csv.writer(text).writerows([("note", "loc"), *((x, f"/p/{n}") for n, x in enumerate(notes))])
    last = text.getvalue().count("\n") + 1
    source = write("rows.csv", text.getvalue() + "x,junk\n")
    result = sitemapkit.build(source, base_url=BASE, out="out", dry_run=True)
    assert (result.written, result.rejected) == (len(notes), 1)
    assert result.findings[0].examples[0].line == last


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "holds no URLs"),
        (b"loc,lastmod\n", "holds no URLs"),
        (b"name,price\ntea,3\n", "loc"),
        (b'loc,note\n/a,x\n/b,"never closed\n/c,x\n', "rows.dat:3"),
        ("loc,note\n/a,x\n/чай,x\n".encode("cp1251"), "rows.dat:3"),
        (b'{"loc": "/a"}\n{"loc": \n', "rows.dat:2"),
        (gzip.compress(CSV.encode() * 50)[:-12], "cut short"),
        (parquet()[:-20], "rows.dat"),
    ],
)
def test_an_unreadable_source_publishes_nothing(cli, data, words):
    done = cli("build", write("rows.dat", data), "--base-url", BASE, "--out", "new/out")
    assert done.exit_code == 2
    assert words in done.stderr
    assert not Path("new").exists()


def test_a_missing_source_is_not_taken_for_a_url(cli):
    done = cli("build", "/no/such.csv", "--base-url", BASE, "--out", "out")
    assert done.exit_code == 2
    assert "/no/such.csv" in done.stderr
