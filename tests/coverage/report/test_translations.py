"""The catalogues are whole, and numbers and dates follow each language."""

import runpy
from datetime import date
from pathlib import Path

import polars as pl
import pytest

import sitemapkit
from sitemapkit.coverage.reasons import CAUSES, TERMS, term_of
from sitemapkit.coverage.report.language import language_named
from sitemapkit.coverage.report.workbook_words import translated
from sitemapkit.output.workbook import LONGEST_NAME, Sheet

TOOL = runpy.run_path(str(Path(__file__).parents[3] / "tools" / "update_translations.py"))


@pytest.fixture(scope="module")
def template():
    return TOOL["extracted"]()


@pytest.mark.parametrize("code", ["ru", "az"])
def test_every_message_is_translated(code, template):
    """If this fails, run tools/update_translations.py and fill in what it lists."""
    assert list(TOOL["problems"](TOOL["read"](code), template)) == []


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not translated"),
        ("%(low)s–%(hihg)s", "wrong placeholders"),
        ("%(low)s", "wrong placeholders"),
        ("%(low)s–%(high)s %", "stray per cent sign"),
    ],
)
def test_a_faulty_translation_is_noticed(text, problem, template):
    catalogue = TOOL["read"]("ru")
    catalogue["%(low)s–%(high)s"].string = text
    assert f"{problem}: %(low)s–%(high)s" in list(TOOL["problems"](catalogue, template))


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("en", "1,234,567 | −0.4 | 39% | <1% | >99% | 5 Mar 2027"),
        ("ru", "1 234 567 | −0,4 | 39 % | <1 % | >99 % | 5 мар. 2027 г."),
        ("az", "1.234.567 | −0,4 | 39% | <1% | >99% | 5 mar 2027"),
    ],
)
def test_numbers_and_dates(code, expected):
    language = language_named(code)
    shown = [language.number(1234567), language.signed(-0.4)]
    shown += [*map(language.percent, (0.39, 0.001, 0.999)), language.date(date(2027, 3, 5))]
    assert " ".join(" | ".join(shown).split()) == expected


@pytest.mark.parametrize("code", ["ru", "az"])
def test_each_cause_fits_a_sheets_name(code):
    titles = [language_named(code).text(cause.title) for cause in CAUSES.values()]
    assert [title for title in titles if len(title) > LONGEST_NAME] == []


def test_each_reason_is_recognised_by_its_russian_name():
    text = language_named("ru").text
    assert [term_of(text(term.title)) for term in TERMS.values()] == list(TERMS)


def test_an_unknown_language_is_refused():
    with pytest.raises(sitemapkit.ConfigError, match="en, ru, az"):
        language_named("de")


def test_a_sheet_is_translated_but_for_the_users_own_words():
    rows = pl.DataFrame(
        {
            "section": ["Page", "indexed", "blog"],
            "status": ["not-indexed", "not-indexed", "unknown"],
            "reason": ["Not found (404)", "Moon", None],
            "cause": ["blocked", "other", None],
            "evidence": ["sample", "sample", "table"],
        }
    )
    sheet = translated(Sheet("Not indexed", [rows]), "ru")
    assert (sheet.name, sheet.titles["loc"]) == ("Не в индексе", "Страница")
    cells = pl.concat(sheet.frames)
    assert cells["evidence"][1:].to_list() == ["случайная выборка", "загруженный список"]
    assert cells.drop("evidence").rows() == [
        ("Page", "Не в индексе", "Не найдено (404)", "Ошибка, редирект или noindex"),
        ("indexed", "Не в индексе", "Moon", "Другое или причина не указана"),
        ("blog", "Неизвестно", None, None),
    ]
