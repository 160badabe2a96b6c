from datetime import date
from pathlib import Path

import openpyxl
import polars as pl

from sitemapkit.output import workbook
from sitemapkit.output.workbook import Sheet, write_workbook

TEA = "https://xn--e1afmkfd.xn--p1ai/%D1%87%D0%B0%D0%B9%20a"


def written(*sheets):
    with Path("book.xlsx").open("wb") as file:
        write_workbook(sheets, file)
    return openpyxl.load_workbook("book.xlsx")


def test_a_sheet_is_ready_to_work_in_and_text_stays_text():
    rows = pl.DataFrame(
        {
            "loc": [TEA, "javascript:alert(1)", None],
            "note": ["=1+1", "007", "x" * 40_000],
            "day": [date(2026, 3, 9), None, None],
            "depth": [2, None, 0],
        }
    )
    sheet = written(Sheet("Pages", [rows], {"loc": "Адрес"}, links=["loc"]))["Pages"]
    assert (sheet.freeze_panes, sheet.auto_filter.ref, sheet["A1"].value) == (
        "A2",
        "A1:D4",
        "Адрес",
    )
    assert (sheet["A2"].value, sheet["A2"].hyperlink.target) == ("https://пример.рф/чай%20a", TEA)
    assert (sheet["A3"].value, sheet["A3"].hyperlink) == ("javascript:alert(1)", None)
    assert [(sheet[n].value, sheet[n].data_type) for n in ("B2", "B3")] == [
        ("=1+1", "s"),
        ("007", "s"),
    ]
    assert sheet["B4"].value.endswith("[cut at Excel's limit]")
    assert (sheet["C2"].value.date(), sheet["D4"].value) == (date(2026, 3, 9), 0)


def test_rows_past_the_limit_go_on_in_another_sheet(monkeypatch):
    monkeypatch.setattr(workbook, "ROWS_A_SHEET", 4)
    monkeypatch.setattr(workbook, "LINKS_A_SHEET", 2)
    urls = [f"https://example.com/{n}" for n in range(9)]
    frames = [pl.DataFrame({"loc": part}) for part in (urls[:3], urls[3:4], urls[4:])]
    book = written(
        Sheet("404: not/found " * 3, frames, links=["loc"]), Sheet("History", [frames[1]])
    )
    assert [len(sheet["A"]) - 1 for sheet in book] == [4, 4, 1, 1]
    assert [cell.value for sheet in book.worksheets[:3] for cell in sheet["A"][1:]] == urls
    assert book.sheetnames[1::2] == ["404 not found 404 not found (2)", "History (2)"]
