"""A whole table as text."""

import gzip
import io
import zipfile
from datetime import date

import polars as pl
import pytest
from support import write

from sitemapkit import SourceError
from sitemapkit.core.faults import Faults
from sitemapkit.coverage.imports.bundles import bundles
from sitemapkit.coverage.imports.console import exports
from sitemapkit.tables.table import table_parts

FRAME = pl.DataFrame({"line": [" 7", None], "Адрес": ["/a", "/b"], "Раздел": ["Чай", "x;y"]})


def saved(method):
    getattr(FRAME, method)(buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("export/pages.csv", data)
    return buffer.getvalue()


FORMS = {
    "title": lambda: "Report\n\n" + FRAME.write_csv(separator=";") + ";;\n",
    "utf-16": lambda: FRAME.write_csv(separator="\t").encode("utf-16"),
    "gzip": lambda: gzip.compress(saved("write_csv")),
    "zip": lambda: zipped(saved("write_csv")),
    "jsonl": FRAME.write_ndjson,
    "json": FRAME.write_json,
    "parquet": lambda: saved("write_parquet"),
    "xlsx": lambda: saved("write_excel"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_table(form):
    [table] = table_parts(write("table", FORMS[form]()))
    assert table.cells.columns == FRAME.columns
    assert table.cells.rows() == [("7", "/a", "Чай"), (None, "/b", "x;y")]
    assert table.fields == {"loc": "Адрес", "section": "Раздел"}


def test_names_lines_and_kept_columns():
    path = write("table", "url,a,,a\n\n/a,1,2,3\n")
    [table] = table_parts(path)
    assert (table.cells.columns, list(table.lines)) == (["url", "a", "column 3", "a (2)"], [3])
    assert next(table_parts(path, keep=lambda names: names[-1:])).cells.rows() == [("/a", "3")]
    assert list(next(table_parts(write("list", "/a,b\n/c\n")))["loc"]) == ["/a,b", "/c"]


def test_a_row_with_too_many_cells_is_refused():
    with pytest.raises(SourceError, match="table:3: this row has more cells"):
        list(table_parts(write("table", "url,n\n/a,1\n/b,c,2\n")))


def test_the_columns_of_a_chart_may_be_moved_or_added():
    text = "Impressions,Indexed,Notes,Not indexed,Date,Goal\n5,45000,ok,60,2026-03-28,9\n"
    [bundle] = bundles([write("chart.csv", text)])
    assert exports(bundle, Faults(), True)[0].rows.rows() == [(date(2026, 3, 28), 45000, 60)]
