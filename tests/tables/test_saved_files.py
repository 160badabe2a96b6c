"""Files as people save them give what a clean CSV gives, or a message that names the cause."""

import json
import random
import zipfile
from datetime import date, datetime
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest
import xlsxwriter
import xlwt
from odf import opendocument, table, text
from support import BASE, locs, rules, write
from support.written import build, entries, short

import sitemapkit
from sitemapkit.rules import dates
from sitemapkit.tables import files, lines, objects

TEA, B = f"{BASE}чай", f"{BASE}b?x=1&y=2"
EXPECTED = [
    {"loc": BASE + quote("чай"), "lastmod": "2026-03-04", "changefreq": "daily", "priority": "0.8"},
    {"loc": B, "lastmod": "2026-03-25", "changefreq": "weekly", "priority": "0.5"},
]
HEADER = "loc,lastmod,changefreq,priority\n"
BODY = f"{TEA},2026-03-04,daily,0.8\n{B},2026-03-25,weekly,0.5\n"
RUSSIAN = (
    f"Название;Адрес;Дата изменения;Частота;Приоритет\r\n"
    f"Чай, зелёный;{TEA};04.03.2026;Daily;0,8\r\n"
    f";;;;\r\nКофе; {B} ;25.03.2026;WEEKLY;0,5\r\n"
)
RECORDS = [
    {"URL": TEA, "lastModified": "2026-03-04", "changefreq": "daily", "priority": 0.8},
    {
        "URL": B,
        "note": ['"],{'],
        "lastModified": "2026-03-25",
        "changefreq": "weekly",
        "priority": 0.5,
    },
]
FORMS = {
    "russian": RUSSIAN.encode("utf-8-sig"),
    "utf-16": RUSSIAN.replace(";", "\t").encode("utf-16"),
    "bare CR": (HEADER + BODY).replace("\n", "\r"),
    "title": '"Sitemaps - All"\n\n' + HEADER + BODY,
    "details": f"Site,{BASE}\nExported,2026-03-30\n\n" + HEADER + BODY,
    "site as title": f"{BASE}\n" + HEADER + BODY,
    "sep line": "sep=;\n" + (HEADER + BODY).replace(",", ";"),
    "two headers": "Page,Dates,,\n" + HEADER + BODY,
    "no header": BODY,
    "no header, id first": "".join(
        f"7{n};{x.replace(',', ';')}\n" for n, x in enumerate(BODY.split())
    ),
    "unknown name": HEADER.replace("loc", "Where") + BODY,
    "misleading name": "Page,Where," + HEADER[4:] + "".join(f"Tea,{x}\n" for x in BODY.split()),
    "padded": (HEADER + BODY).replace(",", " , "),
    "array": json.dumps(RECORDS),
    "NaN": "\n".join(json.dumps(each | {"section": float("nan")}) for each in RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    **{name: HEADER.replace("loc", name) + BODY for name in ("URL", "Address", "Page", "link")},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_file_gives_what_a_clean_one_does(form):
    result = build(write("urls.csv", FORMS[form]))
    assert (entries(), result.rows, result.findings) == (EXPECTED, 2, ())


GRID = [
    ["Страницы сайта"],
    [],
    ["Адрес", "lastmod", "changefreq", "priority"],
    [TEA, date(2026, 3, 4), "Daily", 0.8],
    [],
    [B, "25.03.2026", "weekly", "0,5"],
]


def xlsx(sheets):
    with xlsxwriter.Workbook("book.xlsx", {"default_date_format": "dd.mm.yy"}) as book:
        for name, grid in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(grid):
                sheet.write_row(number, 1, row)
    return "book.xlsx"


def xls(sheets):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd.mm.yy")
    for name, grid in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(grid):
            for place, cell in enumerate(row):
                sheet.write(number, place, cell, *[day] * isinstance(cell, date))
    book.save("book.xls")
    return "book.xls"


def ods(sheets):
    book = opendocument.OpenDocumentSpreadsheet()
    for name, grid in sheets.items():
        book.spreadsheet.addElement(sheet := table.Table(name=name))
        for row in grid:
            sheet.addElement(cells := table.TableRow())
            for value in row or [""]:
                kinds = {date: ("date", "datevalue"), float: ("float", "value")}
                kind, key = kinds.get(type(value), ("string", "stringvalue"))
                cells.addElement(cell := table.TableCell(valuetype=kind, **{key: str(value)}))
                cell.addElement(text.P(text=str(value)))
        # LibreOffice fills a formatted sheet with empty cells to its very end.
        sheet.addElement(cells := table.TableRow(numberrowsrepeated=1_000_000))
        cells.addElement(table.TableCell(numbercolumnsrepeated=16_000))
    book.save("book.ods")
    return "book.ods"


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_workbooks(save):
    book = save({"Заметки": [["Site", BASE]], "Empty": [], "Лист 3": GRID})
    result = build(book, timezone="Europe/Moscow")
    assert (entries(), result.rows, result.findings) == (EXPECTED, 2, ())


def test_a_workbook_keeps_times_and_row_numbers():
    grid = [[], ["URL", "lastmod"], ["/a", datetime(2026, 3, 4, 5, 6, 7)], ["junk"], ["/b"]]
    [finding] = build(xlsx({"S": grid}), timezone="+03:00").findings
    assert (finding.examples[0].file, finding.examples[0].line) == ("book.xlsx[S]", 4)
    assert entries()[0]["lastmod"] == "2026-03-04T05:06:07+03:00"


def test_several_lists_in_a_workbook_need_a_choice():
    book = xlsx({"Live": [["URL"], ["/a"]], "Deleted": [["URL"], ["/b"]]})
    with pytest.raises(sitemapkit.SourceError, match=r"'Live', 'Deleted'.*--sheet"):
        build(book)
    assert (build(book, sheets="Live").written, build(book, sheets="*").written) == (1, 2)


def test_a_workbook_that_would_fill_memory_is_refused(monkeypatch):
    monkeypatch.setattr("sitemapkit.tables.workbooks.MEMORY_BYTES", 700 << 20)
    with xlsxwriter.Workbook("far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "/a")
        sheet.write("XFD1048576", "x")
    with pytest.raises(sitemapkit.SourceError, match="stray cells"):
        build("far.xlsx")
    book = opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := table.Table(name="S"))
    sheet.addElement(row := table.TableRow(numberrowsrepeated=1_000_000))
    row.addElement(table.TableCell(valuetype="string", stringvalue="/a", numbercolumnsrepeated=40))
    book.save("repeats.ods")
    with pytest.raises(sitemapkit.SourceError, match="stray cells"):
        build("repeats.ods")
    monkeypatch.setattr("sitemapkit.tables.archives.MAX_BYTES", 1 << 20)
    with zipfile.ZipFile(xlsx({"S": GRID}), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * (2 << 20))
    with pytest.raises(sitemapkit.SourceError, match="unpacks to more"):
        build("book.xlsx")


@pytest.mark.parametrize("data", [RUSSIAN.encode("cp1251"), RUSSIAN.encode()])
def test_an_encoding_is_used_but_never_garbles_utf8(data):
    build(write("urls.csv", data), encoding="windows-1251")
    assert entries() == EXPECTED


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (RUSSIAN.encode("cp1251"), "--encoding"),
        (("loc\n" + "/a\n" * 400_000 + "/чай\n").encode("cp1251"), "400002: this is not UTF-8"),
        (json.dumps(RECORDS, ensure_ascii=False).encode("cp1251"), "--encoding"),
        (RUSSIAN.encode("utf-16-le"), "--encoding utf-16-le"),
        ("From,To\n/a,/b\n", "several columns hold URLs"),
        (f"{BASE}a,Tea\n{BASE}b,Coffee\n", "no header"),
        ("loc,lastmod\n/a,03/04/2026\n", "--date-format"),
        ("loc,lastmod\n/a,13/04/2026\n/b,04/13/2026\n", "'13/04/2026' in row 2"),
        (json.dumps(RECORDS)[:-30], "cut short"),
        (json.dumps(RECORDS)[:-1], "cut short"),
        (json.dumps({"urls": RECORDS}, indent=1), "array with nothing around it"),
        ("```json\n" + json.dumps(RECORDS), "code fence"),
        ('{"loc": "/a"}\n' * 300 + '{"loc": "/b"},{"loc": "/c"}\n', "urls.csv:301"),
        (json.dumps({"urls": RECORDS}), "array with nothing around it"),
        ("/a 2026-03-04\n/b 2026-03-05\n", "no header"),
        (b"PK\x03\x04 broken", "not a workbook"),
    ],
    ids=range(16),
)
def test_what_is_ambiguous_names_its_cause(cli, data, words):
    done = cli("build", write("urls.csv", data), "--base-url", BASE, "--out", "out")
    assert (done.exit_code, Path("out").exists()) == (2, False)
    assert words in done.stderr


def test_a_date_with_dots_does_not_settle_one_with_slashes():
    rows = [("/a", "25.03.2026"), ("/b", "3/4/2026")]
    with pytest.raises(sitemapkit.SourceError, match=r"'3/4/2026' in row 2.*--date-format"):
        build(rows)
    build(rows, date_format="DD/MM/YYYY")
    assert [each["lastmod"] for each in entries()] == ["2026-03-25", "2026-04-03"]


def test_a_list_keeps_commas_that_are_in_every_url():
    urls = [f"{BASE}news,{n},tea.html" for n in range(3)]
    build(write("urls.txt", "\n".join(urls)))
    assert locs("out") == urls


@pytest.mark.parametrize("start", ["", "Tea, coffee\n"])
def test_a_comma_in_some_urls_cuts_none(start):
    build(write("urls.txt", start + "/a b,c\n/d,e\n/f\n"))
    assert list(map(short, locs("out"))) == ["/a%20b,c", "/d,e", "/f"]


def test_a_lone_column_may_have_any_heading():
    for source in (write("urls.csv", "Наш каталог\n/a\n"), xlsx({"S": [["Наш каталог"], ["/a"]]})):
        result = build(source)
        assert (result.rows, result.columns[0].used) == (1, {"loc": "Наш каталог"})
    assert build(write("urls.csv", "example.com/x\n/a\n")).rejected == 1


def test_no_url_is_taken_for_a_title():
    result = build(write("urls.txt", "/a\n/b\nURL\n/c\n"))
    assert (result.written, result.rejected) == (3, 1)


def test_the_summary_names_the_columns_and_an_option_changes_them(cli):
    source = write("urls.csv", "Old,New,section,date,Stock\n/x,/a,Warehouse 4,2020-01-02,7\n")
    common = ("build", source, "--base-url", BASE, "--out", "out", "--column", "loc=New")
    assert "loc from New, section, lastmod from date. Not used: Old, Stock." in cli(*common).stdout
    done = cli(*common, "--column", "section=", "--column", "lastmod=", "--format", "json")
    assert json.loads(done.stdout)["columns"][0]["used"] == {"loc": "New"}
    assert entries() == [{"loc": f"{BASE}a"}]
    assert "no such column" in cli(*common, "--column", "lastmod=Updated").stderr
    assert "no such field" in cli(*common, "--column", "Old=loc").stderr


def test_a_key_under_another_name_may_appear_late():
    rows = [{"url": f"/{n}", "meta": {"date": "2020-01-01"}} for n in range(300)]
    rows.append({"url": "/z", "updated_at": "2026-03-04"})
    build(write("urls.jsonl", "\n".join(map(json.dumps, rows))))
    assert [each for each in entries() if "lastmod" in each] == [
        {"loc": f"{BASE}z", "lastmod": "2026-03-04"}
    ]


@pytest.mark.parametrize(("count", "indent"), [(1, None), (2, 1), (40, None), (12, 1)])
def test_an_array_can_be_cut_anywhere(monkeypatch, count, indent):
    rng = random.Random(count)
    notes = ["".join(rng.choices('a,"\\[]{}\nя', k=rng.randint(0, 6))) for _ in range(count)]
    for module in (lines, files):
        monkeypatch.setattr(module, "BLOCK_BYTES", 17)
    rows = [{"note": [{"x": note}], "loc": f"/p/{n}"} for n, note in enumerate(notes)]
    data = json.dumps([*rows, "/last", "junk"], indent=indent, ensure_ascii=False)
    result = build(write("rows.json", data), dry_run=True)
    assert (result.written, result.rejected) == (len(notes) + 1, 1)
    assert result.findings[0].examples[0].line == max(data.count("\n"), 1)


@pytest.mark.parametrize(
    ("spelt", "expected"),
    [
        ("2026-03-04 05:06:07+03", "2026-03-04T05:06:07+03:00"),
        *((x, "2026-03-04") for x in ("04.03.2026", "4.3.26", "4 Mar 2026", "04-Mar-26", "46085")),
        *(
            (x, "2026-03-04")
            for x in ("March 4th, 2026", "4 марта 2026 г.", "2026/3/4", "20260304")
        ),
        ("04.03.2026 5:06", "2026-03-04T05:06:00+01:00"),
        ("Mar 4, 2026, 12:06 AM", "2026-03-04T00:06:00+01:00"),
        ("Wed, 04 Mar 2026 05:06:07 GMT", "2026-03-04T05:06:07Z"),
        ("Wed, 4 Mar 2026 05:06:07 +0300", "2026-03-04T05:06:07+03:00"),
        ("4 Mar 26 17:06 EST", "2026-03-04T17:06:00-05:00"),
        *(
            (x, "2026-03-04T05:06:07+00:00")
            for x in ("1772600767", "1772600767123", "1772600767.0")
        ),
        *(
            (x, "2026-03-04T05:06:07+03:00")
            for x in (
                "2026-03-04 05:06:07 +0300 MSK m=+0.000012",  # Go
                "2026-03-04 05:06:07 +0300 +03",
                "Wed Mar 04 05:06:07 MSK 2026",  # Java
                "Wed Mar 04 05:06:07 GMT+03:00 2026",
                "2026-03-04T05:06:07+03:00[Europe/Moscow]",
                "Wed Mar 4 05:06:07 2026 +0300",  # git
                "Wed Mar  4 05:06:07 AM +03 2026",  # date
                "Ср 04 мар 2026 05:06:07 MSK",
                "Wed Mar 04 2026 05:06:07 GMT+0300 (Москва, стандартное время)",  # JavaScript
                "March 4, 2026 at 5:06:07\u202fAM GMT+3",
                "04/Mar/2026:05:06:07 +0300",
                "04-MAR-26 05.06.07 AM +03:00",  # Oracle
                "20260304T050607+0300",
                "Wed, 04 Mar 2026 05:06:07 MSK +03:00",  # Rails
            )
        ),
        *(
            (x, "2026-03-04T05:06:00+01:00")
            for x in (
                "Wed Mar  4 05:06:00 2026",
                "Mar  4 2026  5:06AM",
                "March 4, 2026, 5:06 a.m.",
                "2026:03:04 05:06:00",
                "4. März 2026 um 05:06 Uhr",
                "2026年3月4日 5:06",
            )
        ),
        *(
            (x, "2026-03-04")
            for x in (
                *("4 de marzo de 2026", "mercredi 4 mars 2026", "4 mart 2026", "2026. 3. 4."),
                *("4 березня 2026 р.", "4. 3. 2026", "Wed Mar 04 05:06:07 IST 2026"),
            )
        ),
        *(
            (x, "2026-03-04T05:06:07+00:00")
            for x in ("/Date(1772600767000)/", "1772600767123456", "1772600767123456789")
        ),
        *((x, "2026-06-04") for x in ("4 İyun 2026", "4 iyun 2026-cı il", "2026-cı il 4 iyun")),
        ("5 mart 2026, cümə axşamı", "2026-03-05"),
        ("2026-03-04 05:06:07.000000 Asia/Baku", "2026-03-04"),
        ("1772600767 +0300", "2026-03-04T05:06:07+00:00"),
        ("March 4, 2026, noon", "2026-03-04T12:00:00+01:00"),
        ("46085,75", "2026-03-04T18:00:00+01:00"),
        *((x, None) for x in ("0", "2026", "17", "31.02.2026", "4 Marx 2026", "03/04/2026")),
    ],
)
def test_dates(spelt, expected):
    assert dates.repair(pl.Series([spelt]), "Europe/Berlin").item() == expected


@pytest.mark.parametrize(
    ("first", "last", "options", "expected"),
    [
        ("03/04/2026", "25/04/2026", {}, ["2026-04-03", "2026-04-25"]),
        ("03/04/2026", "4/25/2026 1:00 PM", {}, ["2026-03-04", "2026-04-25"]),
        ("03.04.2026", "04.25.2026", {}, ["2026-03-04", "2026-04-25"]),
        ("03.04.2026", "05.05.2026", {}, ["2026-04-03", "2026-05-05"]),
        ("03/04/2026", "2026-01-02", {"date_format": "%d/%m/%Y"}, ["2026-04-03", "2026-01-02"]),
        ("03/04/2026 10:00", "25.04.2026", {"date_format": "MM/DD/YYYY"}, ["2026-03-04", None]),
        ("26/03/04", "26/04/25", {"date_format": "yy/mm/dd"}, ["2026-03-04", "2026-04-25"]),
    ],
)
def test_the_whole_column_settles_day_and_month(monkeypatch, first, last, options, expected):
    monkeypatch.setattr(objects, "CHUNK_ROWS", 2)
    rows = [*((f"/a{n}", first) for n in range(9)), ("/z", last)]
    build(rows, **options)
    assert [each.get("lastmod") for each in entries()] == [expected[0]] * 9 + [expected[1]]
    assert not build(rows[::-1], **options).files_written


CRAWL = [
    ("/ok", "text/html; charset=UTF-8", 200, "Indexable", ""),
    ("/busy", "text/plain", 429, "Non-Indexable", "Client Error"),
    ("/down", "text/html", 503, "Non-Indexable", "Server Error"),
    ("/slow", "", 0, "Non-Indexable", "No Response"),
    ("/moved", "text/html", 301, "Non-Indexable", "Redirected"),
    ("/gone", "text/html", 404, "Non-Indexable", "Client Error"),
    ("/hidden", "text/html", 200, "Non-Indexable", "noindex"),
    ("/copy", "text/html", 200, "Non-Indexable", "Canonicalised"),
    ("/blocked", "", 0, "Non-Indexable", "Blocked by robots.txt"),
    ("https://cdn.example.net/a.png", "image/png", 200, "Indexable", ""),
    ("/slow.css", "", 0, "Non-Indexable", "No Response"),
]


@pytest.mark.parametrize(
    "start", ['"Internal - All"\r\n"Address","Content"', '\ufeff"Address","Content Type"']
)
def test_a_crawlers_export(start):
    header = f'{start},"Status Code","Indexability","Indexability Status","Redirect URL"\r\n'
    rows = "".join(",".join(f'"{cell}"' for cell in (*row, BASE)) + "\r\n" for row in CRAWL)
    result = build(write("internal_all.csv", header + rows), rejects="rejects.csv")
    assert list(map(short, locs("out"))) == ["/busy", "/down", "/ok", "/slow"]
    assert (result.rows, result.excluded, result.ok) == (11, 7, True)
    reasons = ("redirect", "gone", "not_indexable", "canonical", "robots")
    assert rules(result) == {"crawl_unanswered": 3, "excluded_not_a_page": 2} | {
        f"excluded_{reason}": 1 for reason in reasons
    }
    assert pl.read_csv("rejects.csv")["outcome"].to_list().count("excluded") == 7
