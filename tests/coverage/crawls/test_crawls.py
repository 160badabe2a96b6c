import csv
from datetime import date
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from support import BASE, write

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.crawls.reading import read_crawl
from sitemapkit.coverage.imports.large_tables import TableReader

HEADERS = {
    "screaming frog": "Address,Status Code,Crawl Depth,Unique Inlinks,Word Count,"
    "Canonical Link Element 1",
    "french": "Adresse,Code HTTP,Crawl profondeur,Liens entrants uniques,Nombre de mots,Canonical",
    "sitebulb": "URL,HTTP Status Code,Crawl Depth,No. Internal Linking URLs,No. Content Words,"
    "Canonical URL",
    "ahrefs": "URL,HTTP status code,Depth,No. of all inlinks,Content word count,Canonical URL",
    "own": "url,status_code,depth,inlinks,words,canonical",
}


def read(text, site=None):
    return read_file(write("crawl.csv", text), site)


def read_file(path, site=None):
    """Read a crawl, and give its rows as one frame in the order of their URLs."""
    [table] = TableReader(None).read(Path(path))
    crawl = read_crawl(table, site)
    rows = pl.DataFrame(
        {name: pl.concat(parts) for name, parts in (crawl.columns | crawl.own).items()}
    )
    canonical = pl.when("is_own_canonical").then("url").otherwise("canonical")
    rows = rows.with_columns(canonical=canonical).drop("key", "is_own_canonical").sort("url")
    skipped = [row[1:] for each in crawl.skipped for row in each.first.rows()]
    return SimpleNamespace(
        rows=rows, own_columns=[*crawl.own], is_crawl=crawl.is_crawl, skipped=skipped
    )


@pytest.mark.parametrize("name", HEADERS)
def test_each_crawlers_export_gives_the_same_rows(name):
    text = (
        f"{HEADERS[name]}\n{BASE}я,200,0,1 204,350,{BASE}%d1%8f\n{BASE}copy,200,3,2,,/я\n"
        f"{BASE}gone,404,2,1,0,\n{BASE}busy,503,Not Set,0,,\n"
    )
    crawl = read(text.replace(",", "\t").encode("utf-16") if name == "ahrefs" else text)
    assert crawl.rows.rows() == [
        (f"{BASE}%D1%8F", 0, 1_204, 350, 200, f"{BASE}%D1%8F", True),
        (f"{BASE}busy", None, 0, None, 503, None, None),
        (f"{BASE}copy", 3, 2, None, 200, f"{BASE}%D1%8F", False),
        (f"{BASE}gone", 2, 1, 0, 404, None, False),
    ]
    assert crawl.is_crawl


def test_a_real_export_agrees_with_a_plain_reading(shared):
    path = shared / "real" / "evidence" / "screamingfrog-en-2022.csv"
    with path.open(encoding="utf-8-sig", newline="") as file:
        expected = [
            (
                row["URL Encoded Address"],
                *(int(row[n]) if row[n] else None for n in ("Crawl Depth", "Unique Inlinks")),
                row["Indexability"] == "Indexable" and "html" in row["Content Type"],
            )
            for row in csv.DictReader(file)
        ]
    crawl = read_file(path)
    assert crawl.rows.select("url", "depth", "inlinks", "indexable").rows() == sorted(expected)
    assert crawl.rows["% of Total"].dtype == pl.Float64
    assert not {"Clicks", "Impressions", "Position"} & set(crawl.own_columns)


def test_a_users_own_columns_become_numbers_dates_and_categories():
    crawl = read(
        "Адрес;Цена;Ответ;Скидка;Выпуск;Автор;status;Клики;Пусто\n"
        "/a;1 200;0,077;5%;28.02.2027;Аня;new;5;\n"
        "/b;15;1,234;-1,5%;01.03.2027;007;old;0;\n"
        "итого;;;;;;;5;\n"
        "/c;н/д;2;;;;;;\n",
        site=BASE,
    )
    assert crawl.own_columns == ["Цена", "Ответ", "Скидка", "Выпуск", "Автор", "status (2)"]
    assert crawl.rows.select("url", "indexable", *crawl.own_columns).rows() == [
        (f"{BASE}a", None, 1_200, 0.077, 5, date(2027, 2, 28), "Аня", "new"),
        (f"{BASE}b", None, 15, 1.234, -1.5, date(2027, 3, 1), "007", "old"),
        (f"{BASE}c", None, None, 2, None, None, None, None),
    ]
    assert (crawl.is_crawl, crawl.skipped) == (False, [(4, "итого")])


def test_paths_need_a_site():
    with pytest.raises(SourceError, match=r"crawl\.csv has no full URL.*--site"):
        read("url,depth\n/a,1\n")
    with pytest.raises(SourceError, match=r"crawl\.csv has no rows"):
        read("url,depth\n")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,250.5", "$3", "#DIV/0!"], [1_250.5, 3, None]),
        (["1.250,5", "10 000,25 ₽", "7"], [1_250.5, 10_000.25, 7]),
        (["2/28/2027", "3/1/2027"], [date(2027, 2, 28), date(2027, 3, 1)]),
        (["2/3/2027", "3/1/2027"], ["2/3/2027", "3/1/2027"]),
    ],
)
def test_own_values_are_read_as_spreadsheets_spell_them(cells, expected):
    rows = "".join(f"{BASE}{n};{cell}\n" for n, cell in enumerate(cells))
    assert read(f"url;own\n{rows}").rows["own"].to_list() == expected


def test_a_page_counts_once_at_its_least_depth():
    crawl = read(f"url,depth,stock\n{BASE}a#x,5,1\n{BASE}a,2,2.5\n")
    assert crawl.rows.select("url", "depth", "stock").rows() == [(f"{BASE}a", 2, 2.5)]
