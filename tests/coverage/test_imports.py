import shutil
import zipfile
from datetime import date
from pathlib import Path
from xml.sax.saxutils import escape

import pytest
from support import BASE, index, pages, rules, urlset, write
from support.google import BLOG, DECLINED, PRODUCTS, sections

import sitemapkit
from sitemapkit.core.faults import Faults
from sitemapkit.coverage.imports.bundles import bundles
from sitemapkit.coverage.imports.console import exports
from sitemapkit.coverage.reasons import classify

OF_BLOG = f"{BASE}sitemap-blog.xml"
pytestmark = pytest.mark.usefixtures("tree")


def overview(sitemap=OF_BLOG, indexed=80, excluded=120):
    """A Page indexing export in a language that we have no words of."""
    return {
        "Kaavio": [
            ("Päivä", "Ei indeksoitu", "Indeksoitu", "Näytöt"),
            ("2026-03-01", "", "", 4),
            ("2026-03-02", 100, 100, 4),
            ("2026-03-03", excluded, indexed, ""),
        ],
        "Muut": [("Syy", "Lähde", "Vahvistus", "Sivut"), ("Varoitus", "Sivusto", "-", 7)],
        "Ongelmat": [
            ("Syy", "Lähde", "Vahvistus", "Sivut"),
            ("Ei (404)", "Sivusto", "-", excluded),
        ],
        "Tiedot": [("Omaisuus", "Arvo"), ("Sivustokartta", sitemap)],
    }


def examples(urls, *issue):
    return {
        "Chart": [("Date", "Affected pages"), ("2026-03-03", 999)],
        "Table": [("URL", "Last crawled"), *((url, "1970-01-01") for url in urls)],
        "Metadata": [("Property", "Value"), *issue, ("Sitemap", "All known pages")],
    }


def text(rows):
    return "\n".join(",".join(f'"{c}"' if "," in str(c) else str(c) for c in row) for row in rows)


def as_folder(members, name="export"):
    for member, rows in members.items():
        write(f"{name}/{member}.csv", text(rows))
    return name


def as_files(members):
    return sorted(Path(as_folder(members)).iterdir())


def as_zip(members, name="export"):
    with zipfile.ZipFile(f"{name}.zip", "w") as archive:
        for member, rows in members.items():
            archive.writestr(f"{member}.csv", text(rows))
    return f"{name}.zip"


def as_workbook(members, stray=""):
    def cell(place, value):
        if str(value).startswith("2026-"):
            value = (date.fromisoformat(value) - date(1899, 12, 30)).days
        if isinstance(value, int):
            return f'<c r="{place}"><v>{value}</v></c>'
        return f'<c r="{place}" t="inlineStr"><is><t>{escape(value)}</t></is></c>' * bool(value)

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    sheets = links = ""
    with zipfile.ZipFile("export.xlsx", "w") as book:
        for n, (name, rows) in enumerate(members.items(), 1):
            sheets += f'<sheet name="{name}" sheetId="{n}" r:id="r{n}"/>'
            links += (
                f'<Relationship Id="r{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>'
            )
            body = ""
            for r, row in enumerate(rows, 1):
                cells = (cell(f"{chr(65 + c)}{r}", value) for c, value in enumerate(row))
                body += f'<row r="{r}">{"".join(cells)}</row>'
            sheet = f"<worksheet><sheetData>{body}{stray}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{n}.xml", sheet)
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{sheets}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        main = f'<Relationship Id="r" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
    return "export.xlsx"


def take(files, **options):
    return sitemapkit.import_(files, store="store.db", **options)


def report(tree="public"):
    return sitemapkit.coverage(tree, store="store.db")


@pytest.mark.parametrize("form", [as_folder, as_files, as_zip, as_workbook])
def test_a_filtered_export_gives_its_section_googles_totals(form):
    take(form(overview()))
    blog = sections()["blog"]
    assert (blog.share, blog.low, blog.high, blog.method) == (0.4, 0.4, 0.4, "totals")
    assert (blog.date, blog.missing) == (date(2026, 3, 3), 120)
    assert [(reason.cause, reason.pages) for reason in blog.reasons] == [("blocked", 120)]
    assert (blog.change.shift, blog.change.real) == (pytest.approx(-0.1), False)
    assert sections()["products"].method == "not measured"


@pytest.mark.parametrize(
    ("language", "indexed", "excluded", "declined"),
    [
        ("en", 6, 10859, 10111),
        ("es", 597, 96, 46),
        ("ja", 34, 27, 13),
        ("ru", 139, 181, 12),
    ],
)
def test_real_exports_count_for_the_site(shared, language, indexed, excluded, declined):
    take(shutil.make_archive("real", "zip", shared / f"real/exports/{language}-coverage-overview"))
    result = report()
    assert result.whole_site.share == indexed / (indexed + excluded)
    assert "names no site" in result.whole_site.notes[0]
    assert {r.cause: r.pages for r in result.whole_site.reasons}["declined"] == declined
    assert sum(r.pages for r in result.whole_site.reasons if r.cause != "other") == excluded
    assert [s.share for s in result.sections] == [None, None]


def test_an_unfiltered_export_never_counts_for_a_section():
    result = take(as_zip(overview("Kaikki sivut")), section="blog")
    assert rules(result) == {"import-unfiltered": 1}
    assert (sections()["blog"].share, report().whole_site.share) == (None, 0.4)


def test_an_export_of_the_top_index_counts_for_the_site():
    take(as_zip(overview(f"{BASE}sitemap.xml")))
    assert (sections()["blog"].share, report().whole_site.share) == (None, 0.4)


def test_a_sitemap_that_is_not_in_the_tree_is_tied_by_section():
    export = as_zip(overview(f"{BASE}old-blog.xml"))
    take(export)
    assert "--section" in report().notes[0]
    take(export, section="blog")
    assert (sections()["blog"].share, report().notes) == (0.4, ())


def test_a_section_of_two_files_needs_both_exports():
    write("wp/post-sitemap.xml", urlset(BLOG[:50]))
    write("wp/post-sitemap2.xml", urlset(BLOG[50:]))
    write("wp/page-sitemap.xml", urlset(PRODUCTS))
    names = ("post-sitemap", "post-sitemap2", "page-sitemap")
    write("wp/sitemap.xml", index(f"{BASE}{name}.xml" for name in names))
    take(as_zip(overview(f"{BASE}post-sitemap.xml", 50, 0)))
    assert sections("wp")["post"].share is None
    take(as_zip(overview(f"{BASE}post-sitemap2.xml", 50, 100)))
    assert sections("wp")["post"].share == 0.5


def test_another_sites_exports_stay_out():
    take(as_zip(overview("https://example.org/sitemap-blog.xml")), section="blog")
    take(as_zip(overview("Kaikki"), "example.org-Coverage-2026-03-09"))
    take(as_zip(overview("Kaikki", indexed=1)))
    assert (sections()["blog"].share, report().whole_site) == (None, None)
    assert "--site" in report().notes[0]
    take(as_zip(overview("Kaikki"), "https___example.com_-Coverage-2026-03-09 (1)"))
    assert report().whole_site.share == 0.4


def test_importing_twice_changes_nothing():
    files = [as_zip(overview()), write("t.csv", f"url,status\n{PRODUCTS[0]},indexed")]
    take(files)
    before = Path("store.db").read_bytes()
    again = take([*files, as_workbook(overview())])
    assert [each.new for each in again.imports] == [False] * 3
    assert Path("store.db").read_bytes() == before


def test_lists_of_examples_give_only_bounds():
    take(as_zip(examples(BLOG[:20]), "example.com-Coverage-Valid-2026-03-09"))
    missing = [BLOG[0], f"{BLOG[1]}#top", *BLOG[100:150]]
    take(
        as_zip(examples(missing, ("Issue", DECLINED)), "example.com-Coverage-Drilldown-2026-03-09")
    )
    blog = sections()["blog"]
    assert (blog.share, blog.low, blog.high, blog.method) == (None, 19 / 200, 0.75, "bounds")
    assert (blog.reasons[0].cause, blog.date) == ("declined", date(2026, 3, 9))


def test_a_warning_about_indexed_pages_does_not_make_them_missing():
    take(as_folder(examples(BLOG[:20], ("Issue", "Indexed, though blocked by robots.txt"))))
    assert (sections()["blog"].low, sections()["blog"].high) == (0.1, 1)


def test_a_performance_export_gives_a_floor():
    rows = [(url, 0, number, "0%", 9.5) for number, url in enumerate(BLOG[:51])]
    header = ("Kлики", "Näytöt", "CTR", "Позиция")
    members = {
        "Страницы": [("Популярные страницы", *header), *rows],
        "Даты": [("Дата", *header), ("2026-03-01", 1, 20, "5%", 3)],
        "Запросы": [("Запросы", *header), (BLOG[99], 1, 2, "5%", 3), *[("чай", 1, 2, "5%", 3)] * 2],
        "Фильтры": [("Фильтр", "Значение"), ("Тип поиска", "Веб")],
    }
    take(as_zip(members))
    blog = sections()["blog"]
    assert (blog.share, blog.low, blog.high, blog.method) == (None, 0.25, 1, "impressions")


@pytest.mark.parametrize(
    ("top", "yes", "no"),
    [
        ("url,status\n", "{},indexed", "{},not indexed"),
        ("url,status\n", "{},Indexed.", "{},duplicate"),
        ("url,status,date\n", "{},indexed,\nTotal,,none", "{},no,"),
        ("", "{},Indexed", "{},NOT_INDEXED"),
        ("\ufeffОтчёт за март\n\nАдрес;В индексе\n", "{};Да\r", "{};нет\r\n;"),
        ("indexed\tpage\n", "TRUE\t {} ", "0\t{}"),
        ("url,status,coverageState\n", "{},200,Submitted and indexed", "{},200," + DECLINED),
        (
            '"Search Console - All"\n"Address","Status","Indexability","Summary","Coverage"\n',
            '"{}","OK","Non-Indexable","URL is on Google","Submitted and indexed"',
            '"{}","OK","Indexable","URL is not on Google","Soft 404"',
        ),
    ],
)
def test_a_table_of_every_url_gives_an_exact_share(top, yes, no):
    rows = [(yes if number < 80 else no).format(url) for number, url in enumerate(BLOG)]
    assert take(write("table.csv", top + "\n".join(rows))).findings == ()
    blog = sections()["blog"]
    assert (blog.share, blog.low, blog.high, blog.method) == (0.4, 0.4, 0.4, "table")
    assert blog.date is None


def test_rows_that_are_not_understood_are_named_and_stay_unknown(cli):
    rows = [f"{url},indexed" for url in BLOG[:197]] + [f"{BLOG[197]},maybe", "/blog/198,indexed"]
    rows += [f"{BLOG[199]},", f"{BLOG[0]},not indexed"]
    result = cli("import", write("t.csv", "\n".join(["url,status", *rows])), "--store", "store.db")
    assert result.exit_code == 1
    assert all(place in result.stderr for place in ("t.csv:199: maybe", "t.csv:200", "t.csv:202"))
    assert (sections()["blog"].low, sections()["blog"].high) == (0.98, 1)


def test_yandex_is_kept_apart_and_its_newest_event_counts():
    header = '"updateDate","url","httpCode","status","target","lastAccess","title","event"'
    rows = [f'"02.03.2026","{url}","200","LOW_DEMAND","","","","DELETE"' for url in BLOG[:50]]
    rows += [f'"27.02.2026","{url}","200","SEARCHABLE","","","Чай","ADD"' for url in BLOG]
    take(write("yandex.csv", "\n".join([header, *rows])))
    assert sections()["blog"].share is None
    assert "--engine yandex" in report().notes[0]
    blog = sections(engine="yandex")["blog"]
    assert (blog.share, blog.date, blog.reasons[0].cause) == (0.75, date(2026, 3, 2), "declined")


def test_a_later_table_is_compared_with_the_one_before():
    for day, count in ((9, 60), (1, 100)):
        rows = [("url", "indexed"), *((url, n < count) for n, url in enumerate(BLOG))]
        take(write("t.csv", text(rows)), date=date(2026, 3, day))
    blog = sections()["blog"]
    assert (blog.share, blog.change.shift, blog.change.real) == (0.3, -0.2, True)


@pytest.mark.parametrize(
    "days",
    ["01.03.2026|02.03.2026", "3/1/2026|3/2/2026", "1/3/26|2/3/26", "1 марта 2026|2 марта 2026"],
)
def test_a_chart_that_a_spreadsheet_saved_reads_the_same(days):
    first, second = days.split("|")
    chart = f"Дата;Нет;Да;Показы\n{first};1 000;1 000;5\n{second};1 200;800;5\nИтого;1;1;1"
    take(write("chart.csv", chart.replace("\n", "\r")), section="blog")
    assert (sections()["blog"].share, sections()["blog"].date) == (0.4, date(2026, 3, 2))


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (f"url,status\n{BLOG[0]},404", "no column"),
        (f"URL,Last crawled\n{BLOG[0]},2026-03-01", "whole export"),
        ("Date,Not indexed,Indexed,Impressions\n2026-03-01,1,2,3", "--section"),
        (f"url,status,date\n{BLOG[0]},indexed,01/02/2026", "bad.csv:2"),
        ("url,статус".encode("cp1251"), "bad.csv:1: this is not UTF-8 text. Save it"),
        (b"PK\x03\x04", "not a workbook or a zip"),
        ("", "nothing to import"),
    ],
)
def test_a_file_that_proves_nothing_is_refused_with_all_the_others(cli, content, complaint):
    result = cli("import", as_zip(overview()), write("bad.csv", content), "--store", "store.db")
    assert (result.exit_code, Path("store.db").exists()) == (2, False)
    assert "bad.csv" in result.stderr
    assert complaint in result.stderr


def test_a_validation_export_is_not_taken_for_a_list_of_indexed_pages():
    with pytest.raises(sitemapkit.SourceError, match="validation"):
        take(as_zip(examples(pages("blog", 3)), "example.com-Coverage-Validation-2026-03-09"))


def test_input_past_the_limits_is_refused_unread():
    with zipfile.ZipFile("huge.zip", "w") as archive:
        archive.writestr("Table.csv", "url,status")
        archive.infolist()[0].file_size = 3 << 30
    with pytest.raises(sitemapkit.SourceError, match="1 GiB"):
        take("huge.zip")
    with pytest.raises(sitemapkit.SourceError, match="stray cells"):
        take(as_workbook(overview(), '<row r="900000"><c r="XFD900000"><v>1</v></c></row>'))


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("Discovered – currently not indexed", "not-crawled"),
        ("Gecrawlt – zurzeit nicht indexiert", "declined"),
        ("Alternative page with proper canonical tag", "duplicate"),
        ("Excluded by ‘noindex’ tag", "blocked"),
        ("Заблокировано в файле robots.txt", "blocked"),
        ("Проиндексировано, несмотря на блокировку в файле robots.txt", "indexed"),
        ("URL is unknown to Google", "not-discovered"),
        ("A wording from next year", None),
    ],
)
def test_reasons_are_grouped_by_who_must_act(reason, cause):
    assert classify(reason) == cause


@pytest.mark.parametrize(
    ("indexed", "excluded", "low", "high"),
    [(9, 1, 0.045, 0.995), (225, 25, 0.875, 1), (176, 20, 0.88, 0.9)],
)
def test_totals_of_another_size_than_the_section_are_not_exact(indexed, excluded, low, high):
    take(as_zip(overview(OF_BLOG, indexed, excluded)))
    blog = sections()["blog"]
    assert (blog.share, blog.method) == (indexed / (indexed + excluded), "totals")
    assert (blog.low, blog.high) == pytest.approx((low, high))
    total = report().total  # the 600 products are unknown
    assert (total.low, total.high) == pytest.approx((low / 4, high / 4 + 0.75))


@pytest.mark.parametrize("sitemap", [OF_BLOG, f"{BASE}sitemap.xml"])
def test_a_section_that_the_export_contradicts_is_named(sitemap):
    take(as_zip(overview(sitemap)), section="products")
    assert sections()["products"].share is None
    assert "does not count for 'products'" in report().notes[0]


def test_totals_of_no_page_are_named_as_unused():
    members = overview(OF_BLOG, 0, 0)
    del members["Kaavio"][2]
    take(as_zip(members))
    assert "counts no page" in report().notes[0]


VIDEO_CHART = [
    ("Date", "No video indexed", "Video indexed", "Impressions"),
    ("2026-03-03", 1, 2, 3),
]


@pytest.mark.parametrize(
    ("name", "members"),
    [
        ("example.com-Breadcrumbs-Valid-2026-03-09", examples(BLOG)),
        ("https___example.com_-Video-indexing-2026-03-09", overview()),
        ("export", examples(BLOG, ("Issue", "Video isn't on a watch page"))),
        ("export", examples(BLOG, ("Issue", "HTTPS not evaluated"))),
        ("export", overview() | {"Kaavio": VIDEO_CHART}),
    ],
)
def test_other_reports_exports_are_refused(name, members):
    with pytest.raises(sitemapkit.SourceError, match="another of Search Console's reports"):
        take(as_zip(members, name))


def test_a_site_or_a_renamed_export_may_be_about_video():
    take(as_zip(overview(), "example.com-video-Coverage-2026-03-09"))
    take(as_zip(overview(), "www.my-video-shop.com-blog-2026-03-09"))
    assert sections()["blog"].share == 0.4


def test_an_unknown_issue_is_never_taken_for_indexed_pages():
    members = examples(BLOG[:50]) | {"Metadata": [("Property", "Value"), ("Issue", "Uusi syy")]}
    assert rules(take(as_zip(members))) == {"import-issue-unknown": 1}
    assert (sections()["blog"].low, sections()["blog"].high) == (0, 0.75)


def test_each_row_of_a_table_keeps_its_own_date():
    days = ["2026-03-09"] * 10 + ["2026-03-01"] * 10 + ["2024-01-01"] * 180
    rows = [(url, "indexed", day) for url, day in zip(BLOG, days, strict=True)]
    take(write("a.csv", text([("url", "status", "date"), *rows])))
    take(write("b.csv", f"url,status\n{BLOG[10]},not indexed"), date=date(2026, 3, 5))
    blog = sections()["blog"]
    assert (blog.method, blog.low, blog.high) == ("bounds", 19 / 200, 199 / 200)
    assert (blog.first_date, blog.date) == (date(2026, 3, 1), date(2026, 3, 9))
    assert blog.notes[0].endswith("older than the newest: 180.")


def test_a_table_dated_in_the_future_does_not_hide_later_ones():
    rows = [("url", "status", "date"), *((url, "indexed", "2226-03-01") for url in BLOG)]
    assert rules(take(write("a.csv", text(rows)))) == {"import-future": 1}
    later = write("b.csv", text([("url", "status"), *((url, "no") for url in BLOG)]))
    with pytest.raises(sitemapkit.ConfigError, match="future"):
        take(later, date=date(2226, 3, 1))
    take(later)
    assert sections()["blog"].share == 0


def test_a_reason_that_we_do_not_know_is_shown_in_its_own_words(cli):
    take(write("a.csv", f"url,status,reason\n{BLOG[0]},no,Uusi syy"))
    shown = cli("coverage", "public", "--store", "store.db").stdout
    assert "Other or not stated (Uusi syy): at least 1" in shown


def test_a_table_that_excel_saved_as_unicode_text_is_read():
    take(write("a.txt", f"Адрес\tСтатус\r\n{BLOG[0]}\tда\r\n".encode("utf-16")))
    assert (sections()["blog"].low, sections()["blog"].high) == (1 / 200, 1)


@pytest.mark.parametrize("word", ["Impressions", "Näytöt"])
def test_compare_mode_counts_the_newer_period(word):
    header = [f"{period} {x}" for x in ("A", word, "CTR", "B") for period in ("Last", "Previous")]
    rows = [(url, 0, 0, int(n < 7), 5, "0%", "0%", 3, 4) for n, url in enumerate(BLOG[:20])]
    [imported] = take(as_zip({"Pages": [("Top pages", *header), *rows]})).imports
    assert (imported.kind, imported.rows) == ("impressions", 7)


@pytest.mark.parametrize(
    "table",
    [
        [("Ongelma", "Vahvistus", "Kohteet"), ("Hinta puuttuu", "-", 28)],
        [("Ongelma", "Vahvistus", "Kohteet")],
        [("Taso", "Ongelma", "Vahvistus", "URL"), ("Heikko", "LCP-ongelma", "-", 28)],
        [("Vastaus", "Osuus"), ("OK (200)", "0.9"), ("Ei (404)", "0.1")],
    ],
    ids=["rich results", "with no issues", "web vitals", "crawl stats"],
)
def test_other_reports_are_known_by_their_shape(table):
    members = {"Kaavio": overview()["Kaavio"], "Taulukko": table}
    with pytest.raises(sitemapkit.SourceError, match="another of Search Console's reports"):
        take(as_zip(members, "example.com-Coverage-2026-03-09"), section="blog")


def test_reasons_may_have_notes_and_a_total():
    reasons = [("Reason", "Source", "Validation", "Pages", "Notes")]
    reasons += [("Soft 404", "Website", "-", 120, "ask"), ("Total", "", "", 120, "")]
    [bundle] = bundles([as_zip(overview() | {"Ongelmat": reasons})])
    assert exports(bundle, Faults(), False)[0].reasons.rows() == [("Soft 404", 120)]


def test_rows_with_fragments_are_reported():
    members = examples([f"{BLOG[0]}#top", BLOG[1]], ("Issue", DECLINED))
    result = take(as_zip(members))
    assert (result.imports[0].rows, rules(result)) == (1, {"import_fragment": 1})


@pytest.mark.parametrize(
    "members",
    [
        {"Dates": [("Date", "Clicks", "Impressions"), ("2026-03-03", 5, 100)]},
        {"Päivät": [("Päivä", "Klikit", "Näytöt", "CTR", "Sija"), ("2026-03-03", 5, 100, "5%", 3)]},
        {
            "Kaavio": [("Päivä", "Heikko", "Parannettavaa", "Hyvä"), ("2026-03-03", 0, 0, 30)],
            "Taulukko": [("Vakavuus", "Ongelma", "Vahvistus", "Osoitteet")],
        },
    ],
    ids=["clicks", "clicks in Finnish", "web vitals with no issues"],
)
def test_another_reports_chart_never_gives_totals(members):
    with pytest.raises(sitemapkit.SourceError, match=r"another of|nothing to import"):
        take(as_zip(members, "export"), section="blog")


@pytest.mark.parametrize(
    "rows",
    [
        f"url,published\n{BLOG[0]},2026-03-01",
        "url,shop\n/a,tea\n/b,x",
        f"url,noindex\n{BLOG[0]},yes",
        f"url,Status Code,Status,Indexability\n{BLOG[0]},404,Not Found,Indexable",
    ],
)
def test_a_table_with_no_statuses_is_offered_for_its_other_columns(rows):
    [bundle], offered = bundles([write("own.csv", rows)]), []
    assert not exports(bundle, Faults(), False, lambda table, _: offered.append(table) or True)
    assert [table.fields["loc"] for table in offered] == ["url"]


def test_a_status_keeps_its_last_crawl_and_googles_canonical():
    header = "Address,Summary,Last Crawl,Google-Selected Canonical"
    rows = f"{header}\n{BLOG[0]},URL is on Google,2026-03-01,{BLOG[1]}"
    [bundle] = bundles([write("frog.csv", rows)])
    [export] = exports(bundle, Faults(), False)
    assert export.rows.select("last_crawl", "canonical").row(0) == (date(2026, 3, 1), BLOG[1])
