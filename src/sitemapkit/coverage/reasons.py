"""Why a page is not indexed: Google's and Yandex's own terms, and the causes that group them."""

import re
from dataclasses import dataclass
from functools import lru_cache

from sitemapkit.coverage.report.messages import N_


@dataclass(frozen=True)
class Cause:
    """A group of reasons. `clause` completes "the pages …"."""

    title: str
    owner: str
    clause: str
    advice: str


CAUSES = {
    "not-discovered": Cause(
        N_("Not discovered"),
        "SEO",
        "are unknown to the search engine",
        "Submit the section's sitemap, and link to these pages from pages that are indexed.",
    ),
    "not-crawled": Cause(
        N_("Discovered, not crawled"),
        "SEO and hosting",
        "were found but have not been crawled",
        "Link to these pages from higher up, keep the crawler out of filters and duplicates, "
        "and check that the server answers quickly.",
    ),
    "declined": Cause(
        N_("Crawled, not indexed"),
        "Editors",
        "were crawled but not indexed",
        "Compare a few of these pages with indexed ones like them: the search engine does not say "
        "what they lack.",
    ),
    "duplicate": Cause(
        N_("Duplicate or other canonical"),
        "SEO",
        "are treated as copies of other pages",
        "List only canonical URLs in the sitemap, and make canonical tags and links agree with it.",
    ),
    "blocked": Cause(
        N_("Error, redirect or noindex"),
        "Developers",
        "are blocked, redirected or answer with an error",
        "Fix the error, redirect, noindex or robots.txt rule, or take these URLs out of the "
        "sitemap.",
    ),
    "other": Cause(
        N_("Other or not stated"),
        "SEO",
        "have no reason on record that we recognise",
        "Look up a few of these URLs in the search engine's console.",
    ),
}
INDEXED = "indexed"


@dataclass(frozen=True)
class Term:
    """One reason as the engine's console names it. `advice` is a key of `report.advice.ADVICE`."""

    cause: str
    title: str
    advice: str


TERMS = {
    "unknown-url": Term("not-discovered", N_("URL is unknown to Google"), "discover"),
    "discovered": Term("not-crawled", N_("Discovered – currently not indexed"), "crawl"),
    "crawled": Term("declined", N_("Crawled – currently not indexed"), "review"),
    "alternate": Term("duplicate", N_("Alternate page with proper canonical tag"), "canonical"),
    "no-canonical": Term("duplicate", N_("Duplicate without user-selected canonical"), "canonical"),
    "other-canonical": Term(
        "duplicate", N_("Duplicate, Google chose different canonical than user"), "canonical"
    ),
    "duplicate": Term("duplicate", N_("Duplicate page"), "canonical"),
    "not-found": Term("blocked", N_("Not found (404)"), "restore"),
    "soft-404": Term("blocked", N_("Soft 404"), "fill"),
    "server-error": Term("blocked", N_("Server error (5xx)"), "errors"),
    "unauthorized": Term("blocked", N_("Blocked due to unauthorized request (401)"), "access"),
    "forbidden": Term("blocked", N_("Blocked due to access forbidden (403)"), "access"),
    "other-4xx": Term("blocked", N_("Blocked due to other 4xx issue"), "errors"),
    "redirect": Term("blocked", N_("Page with redirect"), "redirects"),
    "redirect-error": Term("blocked", N_("Redirect error"), "redirects"),
    "noindex": Term("blocked", N_("Excluded by ‘noindex’ tag"), "noindex"),
    "robots": Term("blocked", N_("Blocked by robots.txt"), "robots"),
    "blocked": Term("blocked", N_("Blocked for another reason"), "look-up"),
    # Only Yandex has these.
    "unknown-to-robot": Term("not-discovered", N_("Unknown to the robot"), "discover"),
    "low-value": Term("declined", N_("Low-value or low-demand"), "review"),
    "not-canonical": Term("duplicate", N_("Non-canonical page"), "canonical"),
    "clean-param": Term("duplicate", N_("Excluded by Clean-param"), "canonical"),
    "mirror": Term("duplicate", N_("On a secondary mirror"), "canonical"),
    "http-error": Term("blocked", N_("HTTP error"), "errors"),
    "host-error": Term("blocked", N_("Server could not be reached"), "errors"),
    "parse-error": Term("blocked", N_("Content could not be read"), "errors"),
    "other": Term("other", N_("Other or not stated"), "look-up"),
}

_YANDEX_CODES = {
    INDEXED: ("searchable",),
    "unknown-to-robot": ("unknown_url", "nothing_found"),
    "low-value": ("low_demand", "low_quality", "bad_quality"),
    "duplicate": ("duplicate",),
    "not-canonical": ("not_canonical",),
    "clean-param": ("clean_params",),
    "mirror": ("not_main_mirror",),
    "http-error": ("http_error",),
    "host-error": ("host_error",),
    "parse-error": ("parse_error", "parser_error"),
    "redirect": ("redirect_notsearchable",),
    "noindex": ("no_index", "meta_no_index"),
    "robots": ("robots_txt_error", "robots_url_error", "robots_host_error"),
    "other": ("other",),
}
_EXACT = {text: term for term, texts in _YANDEX_CODES.items() for text in texts}
_EXACT |= {each.title.lower(): term for term, each in TERMS.items()}

_COPY = (
    r"duplicate|canonical|канонич|каноніч|копией|kanoni|canónic|canônic|canoniq|duplikat|kopya"
    r"|重複|代替ページ|중복|대체 페이지"
)
_REDIRECT = (
    r"redirec|переадресац|редирект|weiterleitung|umleitung|yönlendirme|リダイレクト|리디렉션"
)
_ERROR = r"error|ошибк|помилк|fehler|erreur|erro\b|hata|エラー|오류"


def _both(one: str, other: str) -> str:
    return f"^(?=.*(?:{one}))(?=.*(?:{other}))"


# The first that fits decides. Order matters: "indexed, though blocked" names robots.txt too.
_WORDINGS = {
    INDEXED: r"^submitted and indexed|^indexed(?:, |$)|^page indexed without|^url is on google"
    r"|^страница отправлена и проиндексирована|^проиндексировано,|^страница проиндексирована"
    r"|^gesendet und indexiert|^indexiert,|ohne inhalt|^envoyée et indexée|^indexée malgré"
    r"|sans contenu|^enviada e indexada|se ha indexado aunque|^indexada,|sin contenido"
    r"|sem conteúdo|rağmen dizine eklendi|送信して登録されました|登録しました|차단되었으나",
    "unknown-url": r"unknown to google|неизвестен google|google nicht bekannt",
    "discovered": r"^(?:discovered|обнаружена|gefunden|descubierta|détectée|detectada|rilevata"
    r"|keşfedildi|検出|발견됨|виявлено|strona wykryta)",
    "crawled": r"^(?:crawled|страница просканирована|gecrawlt|rastreada|explorée|tarandı"
    r"|pagina scansionata|クロール済み|크롤링됨|проскановано|strona zeskanowana)",
    "unknown-to-robot": "неизвестна роботу",
    "low-value": r"малоценн|маловостребован|недостаточно качествен|^low.(?:value|demand)",
    "not-canonical": r"^неканонич|^non.canonical",
    "clean-param": r"clean.param",
    "mirror": r"неглавн|secondary mirror",
    "host-error": "не удалось соединиться",
    "parse-error": "не удалось получить содержимое",
    "alternate": _both(_COPY, r"alternat|^вариант|^варіант|autre page|代替|대체"),
    "other-canonical": _both(_COPY, "google"),
    "no-canonical": _both(
        _COPY,
        r"user|пользовател|користувач|nutzer|usu[aá]rio|utilisateur|kullanıcı|ユーザー|사용자",
    ),
    "duplicate": f"{_COPY}|^дубл",
    "noindex": "noindex",
    "robots": r"robots\.txt",
    "soft-404": _both("404", r"soft|ложная|ソフト"),
    "not-found": r"404|^not found",
    "unauthorized": "401",
    "forbidden": "403",
    "other-4xx": "4xx",
    "server-error": r"5xx|^http_error 5|^server error",
    "redirect-error": _both(_REDIRECT, _ERROR),
    "redirect": _REDIRECT,
    "http-error": "^http_error|^ошибка http",
    "blocked": "^blocked|^заблокировано",
}


def classify(reason: str) -> str | None:
    """Return the cause that a reason belongs to, or `INDEXED`, or None for unknown words."""
    term = _recognised(reason)
    return TERMS[term].cause if term in TERMS else term


def term_of(reason: str) -> str:
    """Return the key in `TERMS` for a page that is known not to be indexed."""
    term = _recognised(reason)
    return term if term in TERMS else "other"


def cause_of(reason: str) -> str:
    """Return the cause for a page that is known not to be indexed."""
    return TERMS[term_of(reason)].cause


@lru_cache(maxsize=1024)
def _recognised(reason: str) -> str | None:
    text = " ".join(reason.lower().split())
    found = (term for term, words in _WORDINGS.items() if re.search(words, text))
    return _EXACT.get(text) or next(found, None)
