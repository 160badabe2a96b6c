"""The HTML report, read as a client's browser would."""

import base64
import json
import re
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from lxml import html
from support import report_samples as samples

import sitemapkit
from sitemapkit.coverage import results
from sitemapkit.coverage.experiments.notes import DatedNote
from sitemapkit.coverage.reasons import term_of
from sitemapkit.coverage.report import chart, figures, remarks
from sitemapkit.coverage.report.advice import ADVICE
from sitemapkit.coverage.report.language import language_named
from sitemapkit.coverage.report.overview_page import overview_html

SITE = samples.SITE
SVG = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1"{}</svg>'
NAMES = {"Google", "robots", "noindex", "canonical", "HTTP", "SEO", "lastmod", "sitemap", "xml"}


def parsed(text):
    page = html.fromstring(text)
    page.find(".//style").drop_tree()
    return page


def render(result, health=None, **options):
    return parsed(sitemapkit.coverage_html(result, health, **options))


def words(node):
    return " ".join(" ".join(node.itertext()).split())


def texts(page, name):
    return [words(node) for node in page.find_class(name)]


def first_actions(page):
    return [words(item) for item in page.find_class("first")[0]]


@pytest.fixture
def tree():
    paths = ["%D1%87%D0%B0%D0%B9?utm_source=x", "a", "b", "c", "d", "e"]
    entries = (f"<url><loc>{SITE}/{p}</loc><lastmod>soon</lastmod></url>" for p in paths)
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    Path("sitemap.xml").write_text(f'<urlset xmlns="{namespace}">{"".join(entries)}</urlset>')
    return Path("sitemap.xml").resolve()


def test_the_first_screen_has_both_engines_their_changes_and_three_actions():
    page = render(samples.everything())
    google, yandex = texts(page.find_class("summary")[0], "engine")
    assert google.startswith("Google ≈ 19,900 79% (77–81%) indexed, out of 25,080 pages")
    assert yandex.startswith("Yandex 18,623 74% indexed, out of 25,080 pages")
    assert yandex.endswith("бренды −366 pages −19 points блог +515 pages +12 points")
    review, copies, crawl = first_actions(page)
    assert "Google: about 2,400 pages Yandex: 3,875 pages" in review
    assert [each.partition("Who acts: ")[2] for each in (review, copies, crawl)] == [
        "Editors",
        "SEO specialist",
        "SEO specialist and hosting",
    ]


def test_a_move_that_is_not_real_is_shown_but_not_as_a_fall():
    found = samples.section("other", 320, 0.43, days=30, sample=0)
    found = replace(found, change=replace(found.change, shift=-0.07, indexed_shift=33))
    result = samples.result([found], total=replace(found, name="total"))
    page = render(result)
    assert texts(page, "changes") == ["Whole site +33 pages; −7 points, which may be chance"]
    assert not page.find_class("fall")
    assert "other" not in words(render(result, lang="ru")).split()  # but it is in the examples


def test_what_visitors_typed_stays_out_of_the_report():
    result = samples.everything(days=30)
    typed = ((f"{SITE}/search?q=ivan&mail=ivan@mail.example&ivan", 9),)
    silent = replace(result.others[0], logs=replace(result.logs, visits=0, outside_examples=()))
    result = replace(result, logs=replace(result.logs, outside_examples=typed), others=(silent,))
    text = sitemapkit.coverage_html(result)
    assert "ivan" not in text
    assert "https://магазин.рф/search?q=&mail=" in parsed(text).xpath("//@href")
    assert words(parsed(text)).count("no visit by this crawler") == 1


def test_each_advice_is_given_once():
    text = words(render(samples.everything()))
    counts = {code: text.count(each.text) for code, each in ADVICE.items() if each.text in text}
    given = ["crawl", "review", "canonical", "restore", "errors", "redirects", "noindex"]
    assert counts == dict.fromkeys(given, 1)


def test_no_cause_is_named_without_evidence():
    unexplained = replace(samples.section("blog", 1000, 0.4, sample=0), reasons=())
    (action,) = first_actions(render(samples.result([unexplained])))
    assert action.startswith("Find out why the pages are not indexed Google: 600 pages")
    page = render(samples.no_evidence())
    (action,) = first_actions(page)
    assert action.startswith("Measure the pages that have no data")
    assert "%" not in words(page)
    assert not page.find_class("bar")


def test_bounds_give_a_range_and_floors():
    page = render(samples.bounds_only())
    assert texts(page, "figure") == ["49,600–156,800 31–98%"]
    measure, review, _ = first_actions(page)
    assert "Yandex: 107,200 pages" in measure
    assert "Yandex: at least 360 pages" in review


def test_an_engine_with_no_evidence_fills_no_table():
    page = render(replace(samples.no_evidence(), others=(samples.site(2, 0, "yandex"),)))
    assert texts(page, "figure")[0] == "No data yet"
    assert "Google" not in texts(page, "sections")[0]


def test_an_old_figure_for_the_whole_site_says_its_age():
    whole = samples.section("whole site", 400, 0.25, sample=0)
    whole = replace(
        whole, method="totals", remarks=(results.Remark("old-evidence", {"days": 100}),)
    )
    page = render(replace(samples.no_evidence(), whole_site=whole))
    (card,) = texts(page.find_class("summary")[0], "engine")
    assert "100 25% indexed, out of 400 pages in the search engine's own count" in card
    assert "This evidence is 100 days old." in card
    assert not page.find_class("sections")[0].find_class("bar")


def test_reasons_are_counted_apart_from_a_table_to_the_page(tree, cli):
    said = [
        "Not found (404)",
        "Не найдено (404)",
        "Page with redirect",
        "Excluded by ‘noindex’ tag",
    ]
    rows = [f"{SITE}/{path},{reason}" for path, reason in zip("abcd", said, strict=True)]
    rows += [f"{SITE}/e,indexed", f"{SITE}/чай?utm_source=x,indexed"]
    Path("table.csv").write_text("\n".join(["url,status", *rows]), encoding="utf-8")
    sitemapkit.import_("table.csv", store="store.db")
    Path("logo.svg").write_text(SVG.format(">"))
    config = 'lang = "ru"\nagency = "Север"\nlogo = "logo.svg"\ncomment = "Раз\\n\\nДва"'
    Path("sitemapkit.toml").write_text(config, encoding="utf-8")
    done = cli("coverage", str(tree), "--store", "store.db", "-o", "report.html")
    assert done.exit_code == 0
    page = parsed(Path("report.html").read_text(encoding="utf-8"))
    table = page.find_class("reasons")[0]
    assert sorted([words(b) for b in row.iter("b")] for row in table.find("tbody")) == [
        ["Индексирование страницы запрещено тегом noindex", "1 страница"],
        ["Не найдено (404)", "2 страницы"],
        ["Страница с переадресацией", "1 страница"],
    ]
    links = {(link.get("href"), link.text) for link in table.iter("a")}
    assert links == {(f"https://магазин.рф/{path}",) * 2 for path in "abcd"}
    assert "Север" in texts(page, "agency")[0]
    assert [each.text for each in page.find_class("comment")[0]] == ["Раз", "Два"]
    assert base64.b64decode(page.find(".//img").get("src").split(",")[1]).startswith(b"<svg")
    as_json = json.loads(
        cli("coverage", str(tree), "--store", "store.db", "--format", "json").stdout
    )
    assert [(r["cause"], r["pages"]) for r in as_json["sections"][0]["reasons"]] == [("blocked", 4)]


@pytest.mark.parametrize(
    ("reason", "term"),
    [
        ("Soft 404", "soft-404"),
        ("Ложная ошибка 404", "soft-404"),
        ("見つかりませんでした（404）", "not-found"),
        ("Error de redirección", "redirect-error"),
        ("Página con redirección", "redirect"),
        ("Ошибка сервера (5xx)", "server-error"),
        ("Blocked due to access forbidden (403)", "forbidden"),
        ("Alternative page with proper canonical tag", "alternate"),
        ("Duplicada: el usuario no ha indicado ninguna versión canónica", "no-canonical"),
        ("Duplicate, Google chose different canonical than user", "other-canonical"),
        ("HTTP_ERROR", "http-error"),
        ("HTTP_ERROR 404", "not-found"),
        ("HTTP_ERROR 503", "server-error"),
        ("HTTP_ERROR 429", "http-error"),
        ("LOW_DEMAND", "low-value"),
        ("A wording from next year", "other"),
    ],
)
def test_a_wording_has_its_term(reason, term):
    assert term_of(reason) == term


def test_the_russian_pages_have_no_english_and_no_command(tree):
    health = sitemapkit.check(tree)
    assert any("--" in text for text in (*health.unchecked, *(f.advice for f in health.findings)))
    pages = [render(samples.everything(), health, lang="ru")]
    pages += [render(each(), lang="ru") for each in (samples.no_evidence, samples.bounds_only)]
    pages.append(parsed(overview_html(samples.overview(), "ru")))
    text = re.sub(r"https://\S+", "", " ".join(map(words, pages)))
    assert set(re.findall("[A-Za-z]{2,}", text)) <= NAMES
    assert not re.search("--|n=", text)
    assert "https://магазин.рф/чай?utm_source=x" in [link.text for link in pages[0].iter("a")]


@pytest.mark.parametrize("lang", ["en", "ru", "az"])
def test_every_remark_and_driver_can_be_worded(lang):
    say = figures.Figures(language_named(lang))
    given = {"share": 0.5, "method": "table", "methods": ["table"], "date": samples.TODAY}
    for code, message in remarks.NOTES.items():
        names = re.findall(r"%\((\w+)\)s", message if isinstance(message, str) else message.one)
        said = say.note(results.Remark(code, {name: given.get(name, 7) for name in names}))
        assert said.endswith(".")
        assert "%(" not in said
    group = results.Group(1, 1, 1, 1, 1)
    for relation, value, shown in [
        ("<=", 150.0, "150"),
        (">", samples.TODAY, "2027"),
        ("!=", "b", "b"),
    ]:
        said = say.condition(results.Driver("price", relation, value, group, group, 0))
        assert re.fullmatch(rf"price: .*\b{shown}\b[^,0]*", said)


def test_russian_plurals():
    say = figures.Figures(language_named("ru"))
    endings = [say.pages(count).split()[-1] for count in (1, 2, 5, 11, 21, 1022)]
    assert endings == ["страница", "страницы", "страниц", "страниц", "страница", "страницы"]


def test_users_text_stays_text():
    marked = '<script>alert("%(count)s")</script>'
    section = samples.section(marked, 100, 0.5, days=30, shift=-0.3)
    term = replace(section.reasons[0].terms[0], examples=("javascript:alert(1)", f'{SITE}/"><b>'))
    section = replace(section, reasons=(replace(section.reasons[0], terms=(term,)),))
    result = samples.result([section, samples.section("b", 100, 0.5, days=30)], site=marked)
    note = DatedNote(samples.SINCE, marked, SITE)
    page = render(replace(result, dated_notes=(note,)), agency=marked, comment=marked)
    assert not page.xpath("//script | //a/b")
    for name in ("agency", "comment", "notes", "changes", "first", "sections"):
        assert marked in texts(page, name)[0]
    assert all(link.startswith(("https://", "#")) for link in page.xpath("//@href | //@src"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Cannot read the logo"),
        (b"", "is not a PNG"),
        (b"%PDF-1.7", "is not a PNG"),
        (b"<html/>", "is not a PNG"),
        (b"\x89PNG\r\n\x1a\n" + bytes(2**21), "over 2 MiB"),
        (SVG.format("><script>1</script>").encode(), "holds a script"),
        (SVG.format(' onload="1">').encode("utf-16"), "holds a script"),
        (SVG.format('><a href="Java&#9;Script:1"/>').encode(), "holds a script"),
    ],
    ids=range(8),
)
def test_a_wrong_logo_is_refused_and_the_old_report_is_kept(content, message, tree, cli):
    if content is not None:
        Path("logo.png").write_bytes(content)
    Path("report.html").write_text("old")
    done = cli("coverage", str(tree), "--logo", "logo.png", "-o", "report.html")
    assert (done.exit_code, Path("report.html").read_text()) == (2, "old")
    assert message in " ".join(done.stderr.split())
    assert "logo.png" in done.stderr


def test_a_chart_puts_shares_and_notes_where_its_axes_say():
    def point(day, share):
        return results.Point(samples.TODAY + timedelta(day), 100, share, share, share)

    trend = [point(day, 0.45 if day == 137 else 0.9) for day in range(401)]
    notes = [samples.TODAY + timedelta(day) for day in (-1, 100, 110)]
    plot = chart.chart(trend, notes, 22, chart.scale(trend))
    assert plot.levels == [(0, 0.9), (50, 0.65), (100, 0.4)]
    assert " 342 360 " in plot.line  # the one day's dip outlives the thinning
    assert len(plot.line.split()) <= 2 * 22
    assert (plot.marks, plot.labels) == ("M250 0v400M275 0v400", [(27.5, notes[2])])
    assert chart.chart(trend[:1], notes, 22, (0, 100)) is None


def test_400_sections_with_a_year_of_history_stay_small():
    text = sitemapkit.coverage_html(samples.site(400, 365))
    page = parsed(text)
    assert len(text.encode()) < 1_100_000
    assert len(page.find_class("trend")) == 401
    assert {link[1:] for link in page.xpath("//th/a/@href")} == set(page.xpath("//@id"))
    in_full = texts(page, "detail")
    assert ["−19 points" in each for each in in_full] == [True] * 4 + [False] * 8
    assert in_full[4].startswith("товары")
    moved = [words(row).split()[0] for row in page.find_class("changes")[0]]
    assert moved[1:3] == ["бренды", "блог"]  # small falls do not hide the large rise


def test_the_overview_has_a_row_for_each_site():
    rows = [words(row) for row in parsed(overview_html(samples.overview())).find(".//tbody")]
    assert len(rows) == 4
    assert rows[0].startswith("магазин.рф 55% (50–60%) −14 points (since 7 Dec) Fell: бренды")
    assert "52 days ago Newer data are not counted here yet." in rows[1]
