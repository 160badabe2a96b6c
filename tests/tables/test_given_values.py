"""Rows and options in the less usual forms that callers give them."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, timedelta, timezone
from enum import Enum
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pandas
import polars
import pytest
from support import BASE, rules, snapshot, write
from support.written import build, elements, entries, links, short, texts

import sitemapkit
from sitemapkit import ConfigError, Match, Section, SourceError

VIDEO = {"thumbnail_loc": "/t.jpg", "title": "T", "description": "D", "content_loc": "/v.mp4"}


def found(path):
    return {page: list(map(short, texts(url, path))) for page, url in elements().items()}


@pytest.mark.parametrize("kind", ["dict", "list", "object"])
def test_a_generator_may_reuse_its_row(kind):
    def generate():
        yield "/"
        images, row, cells, thing = [], {}, [], SimpleNamespace()
        for n in (1, 2, 3):
            images[:] = [f"/{n}.jpg"]
            row.update(loc=f"/{n}", lastmod=f"2025-01-0{n}", images=images)
            cells[:] = [row["loc"], row["lastmod"]]
            vars(thing).update(row)
            yield {"dict": row, "list": cells, "object": thing}[kind]

    build(generate())
    assert found("s:lastmod") == {"/": []} | {f"/{n}": [f"2025-01-0{n}"] for n in (1, 2, 3)}
    if kind != "list":
        assert found(".//image:loc") == {"/": []} | {f"/{n}": [f"/{n}.jpg"] for n in (1, 2, 3)}


def test_a_generator_may_reuse_what_lies_deep_in_its_row():
    def generate():
        video = VIDEO | {"tags": []}
        for name in "ab":
            video["tags"][:] = [name]
            yield {"loc": f"/{name}", "videos": (video,)}

    build(generate())
    assert found(".//video:tag") == {"/a": ["a"], "/b": ["b"]}


@pytest.mark.parametrize("given_as", [list, iter])
@pytest.mark.parametrize("mixin", [None, str])
def test_an_enum_gives_its_value(given_as, mixin):
    words = Enum("Words", {"OFTEN": "daily", "GERMAN": "de", "LOGO": "/l.png"}, type=mixin)
    row = {"changefreq": words.OFTEN, "images": [words.LOGO], "alternates": {words.GERMAN: "/a"}}
    build(given_as([{"loc": "/a"} | row]))
    assert found("s:changefreq") == {"/a": ["daily"]}
    assert found(".//image:loc") == {"/a": ["/l.png"]}
    assert links() == {"/a": {"de": "/a"}}


def test_a_dict_is_read_as_columns():
    build({"url": ["/a", "/b"], "lastmod": ("2025-01-02", None)})
    assert found("s:lastmod") == {"/a": ["2025-01-02"], "/b": []}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ({"/a": "2025-01-02"}, "items"),
        ({"loc": "/a"}, "single row in a list"),
        ({"loc": ["/a", "/b"], "priority": [1]}, "from 1 to 2 values"),
        ({"name": ["tea"], "price": [3]}, "no column holds URLs"),
    ],
)
def test_any_other_dict_is_refused(rows, message):
    with pytest.raises(SourceError, match=message):
        build(rows)


def test_a_pandas_column_is_read():
    build(pandas.Series(["/a", "/b"]))
    assert set(elements()) == {"/a", "/b"}
    assert not build({"loc": ["/a", "/b"], "priority": [pandas.NA, 0.5]}).findings
    assert found("s:priority") == {"/a": [], "/b": ["0.5"]}


@pytest.mark.parametrize(
    ("zone", "offset"),
    [
        (UTC, "+00:00"),
        (ZoneInfo("Europe/Berlin"), "+02:00"),
        (timezone(-timedelta(hours=3, minutes=30)), "-03:30"),
    ],
)
def test_a_zone_may_be_an_object(zone, offset):
    build([("/a", "2025-07-01 10:00:00")], timezone=zone)
    assert entries()[0]["lastmod"] == f"2025-07-01T10:00:00{offset}"


def test_one_rule_needs_no_list():
    result = build(["/a/1", "/b/1"], sections=Section("x", prefix="/a/"), exclude=Match(glob="/b*"))
    assert [(each.name, each.urls) for each in result.sections] == [("x", 1)]
    assert result.excluded == 1
    assert sitemapkit.urls("out", sections=Section("x", prefix="/a/")).count == 1


@pytest.mark.parametrize(
    "options",
    [
        lambda: {"rows": "urls.csv"},
        lambda: {"rows": iter([Path("urls.csv")])},
        lambda: {"rows": ["/b"], "remove": "urls.csv"},
    ],
)
def test_rejects_never_replace_a_source(options):
    write("urls.csv", "/a\n")
    with pytest.raises(ConfigError, match="is the input"):
        build(**options(), rejects="./urls.csv")
    assert Path("urls.csv").read_text() == "/a\n"
    assert not Path("out/sitemap.xml").exists()


def test_rejects_never_replace_a_database():
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE pages AS SELECT '/a' AS url")
    with pytest.raises(ConfigError, match="is the input"):
        build(sql="SELECT url FROM pages", database="sqlite:///shop.db", rejects="shop.db")
    assert Path("shop.db").read_bytes().startswith(b"SQLite")


def test_init_never_replaces_its_source():
    with pytest.raises(ConfigError, match="is the input"):
        sitemapkit.init(write("urls.csv", f"{BASE}a\n"), output="urls.csv", force=True)


def test_a_section_like_a_formula_survives_csv(cli):
    build([{"loc": f"/{n}", "section": name} for n, name in enumerate(["-x", "=y"])])
    before = snapshot("out")
    cli("urls", "out", "--format", "csv", "--output", "urls.csv")
    assert {each.name for each in build("urls.csv").sections} == {"-x", "=y"}
    assert snapshot("out") == before


@pytest.mark.parametrize("command", ["build", "split"])
@pytest.mark.parametrize("in_config", [False, True])
def test_an_empty_out_is_refused(cli, command, in_config):
    build(["/a"])
    write("sitemapkit.toml", 'out = ""' * in_config)
    result = cli(command, "out/sitemap.xml", "--base-url", BASE, *["--out", ""] * (not in_config))
    assert result.exit_code == 2
    assert "is empty" in result.stderr
    assert not Path("sitemap.xml").exists()


def test_an_empty_out_is_refused_in_python():
    with pytest.raises(ConfigError, match="is empty"):
        build(["/a"], out="")


@pytest.mark.parametrize("place", ["host=db password=hunter2", "shop:hunter2@db/shop"])
def test_a_login_in_an_unknown_form_is_not_quoted(place):
    with pytest.raises(SourceError, match="needs a query") as caught:
        build(place)
    assert "hunter2" not in str(caught.value)


def test_a_month_is_told_that_it_needs_a_day(cli):
    source = write("urls.csv", "loc,lastmod\n/a,2025-03\n")
    result = cli("build", source, "--base-url", BASE, "--out", "out")
    assert "A real day is needed" in result.stdout + result.stderr


def test_a_short_year_that_may_stand_first_is_asked_about():
    rows = [("/a", "25-03-04")]
    with pytest.raises(SourceError, match="YY-MM-DD"):
        build(rows)
    for form, date in (("YY-MM-DD", "2025-03-04"), ("DD-MM-YY", "2004-03-25")):
        build(rows, date_format=form)
        assert found("s:lastmod") == {"/a": [date]}
    build([("/a", "03-04-25"), ("/b", "03-24-25")])
    assert found("s:lastmod") == {"/a": ["2025-03-04"], "/b": ["2025-03-24"]}


@pytest.mark.parametrize(
    ("given", "written"),
    [("1,000", ["1000"]), ("12 345 678", ["12345678"]), (1000.0, ["1000"]), ("1.000", [])],
)
def test_thousands_in_a_count_are_not_decimals(given, written):
    build([{"loc": "/a", "videos": [VIDEO | {"view_count": given}]}])
    assert found(".//video:view_count") == {"/a": written}


@pytest.mark.parametrize("title", ["a\x0bb", 'a "b"', "a\\b", "a\nb", "a\\n\xa0\u200db"])
def test_one_odd_row_of_json_costs_no_other_its_video(title):
    rows = [{"loc": "/a", "videos": [VIDEO | {"title": title}]}, {"loc": "/b", "videos": VIDEO}]
    build(write("rows.jsonl", "\n".join(map(json.dumps, rows))))
    assert found(".//video:title") == {"/a": [title.replace("\x0b", "")], "/b": ["T"]}


def test_a_blank_part_is_named_as_missing():
    (finding,) = build([{"loc": "/a", "videos": [VIDEO | {"title": " "}]}]).findings
    assert finding.examples[0].value == f"no title: {BASE}a"


@pytest.mark.parametrize(
    "cell", ["['/a.jpg', '/b.jpg']", "{/a.jpg,/b.jpg}", f'{{{BASE}a.jpg,"{BASE}b.jpg"}}']
)
def test_lists_as_pandas_and_postgresql_export_them(cell):
    assert not build({"loc": ["/a", "/b"], "images": [cell, "{}"]}).findings
    assert found(".//image:loc") == {"/a": ["/a.jpg", "/b.jpg"], "/b": []}


def test_a_scrap_of_json_is_no_path():
    result = build({"loc": ["/a", "/b", '["/c"]'], "images": ['["/a.jpg",', None, None]})
    assert set(rules(result)) == {"image_not_url", "loc_not_url"}
    assert found(".//image:loc") == {"/a": [], "/b": []}


def test_a_column_of_pictures_is_not_taken_for_the_pages():
    with pytest.raises(SourceError, match="no column holds URLs"):
        build(write("shop.csv", f"slug,thumb\ntea,{BASE}tea.jpg\n"))
    build(write("shop.csv", f"card,thumb\n{BASE}tea,{BASE}tea.jpg\n"))
    assert set(elements()) == {"/tea"}


def test_columns_of_one_name_are_told_apart_by_number():
    with pytest.raises(SourceError, match="'loc=1'"):
        build(write("shop.csv", "url,url\n/a,/b\n"))


def test_a_comment_does_not_date_its_page():
    dates = {"Comment": "2020-01-01", "WebPage": "2025-05-05"}
    graph = json.dumps({"@graph": [{"@type": x, "dateModified": y} for x, y in dates.items()]})
    Path("site").mkdir()
    write("site/index.html", f'<script type="application/ld+json">{graph}</script>')
    build("site")
    assert found("s:lastmod") == {"/": ["2025-05-05"]}


def test_a_date_that_python_cannot_hold_is_a_finding():
    days = polars.Series([-800_000, 20_000]).cast(polars.Date)
    rows = polars.DataFrame({"loc": [BASE + "a", BASE + "b"], "lastmod": days, "expires": days})
    result = sitemapkit.build(rows, base_url=BASE, out="out")
    assert (result.written, rules(result)) == (2, {"lastmod_invalid": 1})
