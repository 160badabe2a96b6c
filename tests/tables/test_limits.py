"""Input past a limit is refused, and input that only looks large is not."""

import bz2
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import pytest
import xlsxwriter
import xlwt
from support import BASE, locs, pages, write
from support.written import build

import sitemapkit
from sitemapkit import ConfigError, SourceError
from sitemapkit.build.sources import sites
from sitemapkit.tables import lines, streams, workbooks

ROWS = "loc,lastmod\n" + "".join(f"{url},2026-01-01\n" for url in pages("p", 300))
OBJECTS = "".join(f'{{"loc": "{url}"}}\n' for url in pages("p", 300))
DEEP = "[" * 100_000 + "]" * 100_000


def workbook(rows="", strings="", sheets=1):
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        for _ in range(sheets):
            book.add_worksheet().write_column(0, 0, ["url", "/a"])
    with zipfile.ZipFile(plain) as parts, zipfile.ZipFile("book.xlsx", "w") as archive:
        for name in parts.namelist():
            text = parts.read(name).decode().replace("</sheetData>", f"{rows}</sheetData>")
            archive.writestr(name, text.replace("</sst>", f"{strings}</sst>"))
    return "book.xlsx"


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_file_that_unpacks_to_far_more_than_any_list(monkeypatch, pack):
    monkeypatch.setattr(streams, "RATIO_APPLIES_FROM", 1000)
    assert build(write("list", pack("\n".join(pages("p", 20_000)).encode()))).written == 20_000
    with pytest.raises(SourceError, match="times its size"):
        build(write("bomb", pack(ROWS.encode() + b"\n" * (12 << 20))))


@pytest.mark.parametrize(
    ("start", "piece", "times", "words"),
    [
        (ROWS, "a", 30 << 20, "rows:302: no row ends"),
        (ROWS + '/a,"open\n', "/b,2026-01-01\n", 2 << 20, "rows:302: no row ends"),
        ("loc", ",", 20_000, "rows:1: a row has more than 16,384 cells"),
        ("loc" + "," * 16_000, "\n/a", 4_000, "50,000,000 cells"),
        ('[{"loc": "', "a", 30 << 20, "rows:1: the JSON array is broken"),
        (OBJECTS, f'{{"loc": "/a", "more": {DEEP}}}', 1, "rows:301: .*nested too deep"),
        ("", f'[{{"loc": "/a", "more": {DEEP}}}]', 1, "rows:1: .*nested too deep"),
        (OBJECTS, json.dumps({f"image_{n}": "/a" for n in range(2000)}), 1, "over 1,500 keys"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_row_past_a_limit(start, piece, times, words):
    with pytest.raises(SourceError, match=words):
        build(write("rows", start + piece * times))


def test_an_array_may_nest_as_deep_as_rich_text_does():
    assert build(write("rows", f'[{{"loc": "/a", "body": {"[" * 99}{"]" * 99}}}]')).written == 1


def test_empty_blocks_still_count_as_lines(monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 100)
    blocks = lines.line_blocks(b"", io.BytesIO(b"\n" * 1000 + b"/a"), 1, "rows")
    assert list(blocks) == [(b"/a", 1001)]


def test_a_long_run_of_spaces_is_only_a_faulty_row():
    result = build(write("list.txt", "/a" + " " * 500_000 + "x\n/b\n/c,d\n"))
    assert (result.written, result.rejected) == (2, 1)


@pytest.mark.parametrize(
    ("rows", "sheets"),
    [
        ("<row><c r='xfd1048576'><v>1</v></c></row>", 1),
        ('<row r="1048576">' + "<c><v>1</v></c>" * 100 + "</row>", 1),
        ('<row r="9"><c r="ZZZZ9"><v>1</v></c></row>', 1),
        ('<row r="1048576"><c r="Z1048576"><v>1</v></c></row>', 2),
    ],
    ids=["spelt-otherwise", "no-places", "past-the-last-column", "over-two-sheets"],
)
def test_sheets_that_span_too_many_cells(monkeypatch, rows, sheets):
    monkeypatch.setattr(workbooks, "MEMORY_BYTES", 700 << 20)
    monkeypatch.setattr(workbooks, "CPU_SECONDS", 1)
    with pytest.raises(SourceError, match="stray cells"):
        build(workbook(rows, sheets=sheets))


def test_a_format_in_the_last_cell_takes_no_room():
    assert build(workbook('<row r="1048576"><c r="XFD1048576" s="0"/></row>')).written == 1


def test_a_long_shared_string_counts_for_each_cell_that_holds_it(monkeypatch):
    monkeypatch.setattr(workbooks, "MEMORY_BYTES", 700 << 20)
    rows = (f'<row r="{n}"><c r="B{n}" t="s"><v>2</v></c></row>' for n in range(3, 3000))
    with pytest.raises(SourceError, match="too much memory"):
        build(workbook("".join(rows), f"<si><t>{'a' * 1_000_000}</t></si>"))


def test_a_changed_byte_in_a_workbook():
    data = Path(workbook()).read_bytes().replace(b"<t>/a<", b"<t>/b<")
    with pytest.raises(SourceError, match="damaged"):
        build(write("changed.xlsx", data))


def test_an_ods_that_ends_inside_its_table(monkeypatch):
    monkeypatch.setattr(workbooks, "CPU_SECONDS", 1)
    with zipfile.ZipFile("cut.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", '<table:table xmlns:table="t" table:name="S">')
    with pytest.raises(SourceError, match="not a workbook that can be read"):
        build("cut.ods")


def test_a_workbook_on_which_the_reader_panics():
    book = xlwt.Workbook()
    book.add_sheet("S").write(0, 0, "/a")
    book.save(saved := io.BytesIO())
    with pytest.raises(SourceError, match="not a workbook that can be read"):
        build(write("cut.xls", saved.getvalue()[:2001]))
    # The sheet now claims four billion rows, and the parser aborts when it cannot have the memory.
    start = saved.getvalue().index(b"\x00\x02\x0e\x00") + 8
    saved.getbuffer()[start : start + 8] = b"\xff\xff\xff\xff\x00\x00\xff\x00"
    with pytest.raises(SourceError, match="not a workbook that can be read"):
        build(write("huge.xls", saved.getvalue()))


@pytest.mark.parametrize(
    ("count", "method", "text", "words"),
    [
        (10_001, zipfile.ZIP_STORED, "", "more than 10,000 files"),
        (1, zipfile.ZIP_BZIP2, "", "unusual way"),
        (1, zipfile.ZIP_DEFLATED, "url" + ",a" * 1000 + "\n" * 60_000, "50,000,000 cells"),
    ],
    ids=["files", "bzip2", "cells"],
)
def test_an_export_past_a_limit(count, method, text, words):
    with zipfile.ZipFile("export.zip", "w", method) as archive:
        for number in range(count):
            archive.writestr(f"{number}.csv", text)
    with pytest.raises(SourceError, match=words):
        sitemapkit.import_("export.zip", store="store.db")


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ({"regex": "((a{1000}){1000}){1000}"}, "size limit"),
        ({"regex": "a|" * 60_000}, "over 100,000 characters"),
        ({"glob": "*a" * 40_000}, "Simplify it"),
    ],
    ids=["regex", "long", "glob"],
)
def test_a_pattern_past_a_limit(rule, words):
    with pytest.raises(ConfigError, match=words):
        build(["/a"], exclude=[rule])


def test_rules_that_are_too_large_for_one_regex_all_count():
    rules = [{"name": f"s{n}", "regex": rf"^/я{n}/\w{{70}}"} for n in range(7)]
    result = build([f"/я{n}/{'ю' * 70}" for n in range(7)], sections=rules)
    assert {each.name: each.urls for each in result.sections} == {f"s{n}": 1 for n in range(7)}


@pytest.mark.parametrize("piece", ["*a", "*", "я"])
def test_a_robots_txt_of_one_huge_rule(piece):
    robots = f"User-agent: *\nDisallow: /b\nDisallow: /x{piece * 200_000}"
    build(["/a", "/b"], robots=write("robots.txt", robots))
    assert locs("out") == [f"{BASE}a"]


def test_only_the_start_of_a_page_is_read(monkeypatch):
    monkeypatch.setattr(sites, "MAX_PAGE_BYTES", 100)
    write("site/a.html", "<p>" + "a" * 100 + '<meta name="robots" content="noindex">')
    assert build("site").written == 1


def test_init_counts_one_of_a_thing_in_the_singular():
    sitemapkit.init(write("one.txt", f"{BASE}a"))
    assert "# 1 row: 1 URL, 0 duplicates" in Path("sitemapkit.toml").read_text(encoding="utf-8")
