"""What the report and the overview share: templates in a language, under a letterhead."""

import re
from collections.abc import Iterable

import polars as pl

from sitemapkit.core import urltext
from sitemapkit.coverage.report.figures import Figures
from sitemapkit.coverage.report.language import language_named
from sitemapkit.coverage.report.letterhead import Letterhead
from sitemapkit.coverage.results import WEAK_SHARE
from sitemapkit.output.html import templates

POOR_SHARE = 0.6
_WEB_ADDRESS = re.compile(r"https?://[^\s/?#@\\]+([/?#]\S*)?")


def render(template: str, lang: str, letterhead: Letterhead, /, **values: object) -> str:
    """Render a page of this folder's templates."""
    language = language_named(lang)
    environment = templates(__package__)
    environment.add_extension("jinja2.ext.i18n")
    environment.policies["ext.i18n.trimmed"] = True
    environment.install_gettext_translations(language.translations, newstyle=True)  # type: ignore[attr-defined]
    environment.filters |= {
        "number": language.number,
        "percent": language.percent,
        "date": language.date,
        "along": lambda share: f"{share * 100:.1f}%",
        "tone": _tone,
        "readable": _readable,
        "without_values": _without_values,
        "file_name": lambda place: re.split(r"[/\\]", place.partition("?")[0])[-1],
    }
    environment.tests["web_address"] = _WEB_ADDRESS.fullmatch
    environment.globals |= {"say": Figures(language), "lang": lang, "letterhead": letterhead}
    return environment.get_template(template).render(values)


def _tone(share: float | None) -> str:
    if share is None:
        return "none"
    return "weak" if share < POOR_SHARE else "fair" if share < WEAK_SHARE else "good"


def _without_values(url: str) -> str:
    page, _, query = url.partition("#")[0].partition("?")
    names = re.findall(r"(?:^|&)([\w\[\].-]+=)", query)
    return f"{page}?{'&'.join(names)}" if names else page


def _readable(urls: Iterable[str]) -> list[str]:
    given = list(urls)
    # Most are readable already, and a large report has thousands of these lists.
    if not any(re.search("%[89A-Fa-f]|xn--", url) for url in given):
        return given
    return urltext.for_people(pl.Series(given)).to_list()
