"""Why a page is not indexed, in Google's and Yandex's words, grouped by who must act."""

import re
from dataclasses import dataclass
from functools import lru_cache


@dataclass(frozen=True)
class Cause:
    """A group of reasons. `clause` completes "the pages …"."""

    title: str
    owner: str
    clause: str
    advice: str


CAUSES = {
    "not-discovered": Cause(
        "Not discovered",
        "SEO",
        "are unknown to the search engine",
        "Submit the section's sitemap, and link to these pages from pages that are indexed.",
    ),
    "not-crawled": Cause(
        "Discovered, not crawled",
        "SEO and hosting",
        "were found but have not been crawled",
        "Link to these pages from higher up, keep the crawler out of filters and duplicates, "
        "and check that the server answers quickly.",
    ),
    "declined": Cause(
        "Crawled, not indexed",
        "Editors",
        "were crawled but not indexed",
        "Compare a few of these pages with indexed ones like them: the search engine does not say "
        "what they lack.",
    ),
    "duplicate": Cause(
        "Duplicate or other canonical",
        "SEO",
        "are treated as copies of other pages",
        "List only canonical URLs in the sitemap, and make canonical tags and links agree with it.",
    ),
    "blocked": Cause(
        "Error, redirect or noindex",
        "Developers",
        "are blocked, redirected or answer with an error",
        "Fix the error, redirect, noindex or robots.txt rule, or take these URLs out of the "
        "sitemap.",
    ),
    "other": Cause(
        "Other or not stated",
        "SEO",
        "have no reason on record that we recognise",
        "Look up a few of these URLs in the search engine's console.",
    ),
}
INDEXED = "indexed"

_YANDEX = {
    "searchable": INDEXED,
    "unknown_url": "not-discovered",
    "nothing_found": "not-discovered",
    "low_demand": "declined",
    "low_quality": "declined",
    "bad_quality": "declined",
    "other": "other",
    **dict.fromkeys(("duplicate", "not_canonical", "clean_params", "not_main_mirror"), "duplicate"),
    **dict.fromkeys(("http_error", "host_error", "parse_error", "parser_error"), "blocked"),
    **dict.fromkeys(("redirect_notsearchable", "no_index", "meta_no_index"), "blocked"),
    **dict.fromkeys(("robots_txt_error", "robots_url_error", "robots_host_error"), "blocked"),
}

# The first that fits decides. Order matters: "indexed, though blocked" names robots.txt too.
_WORDINGS = {
    INDEXED: r"^submitted and indexed|^indexed(?:, |$)|^page indexed without|^url is on google"
    r"|^страница отправлена и проиндексирована|^проиндексировано,|^страница проиндексирована"
    r"|^gesendet und indexiert|^indexiert,|ohne inhalt|^envoyée et indexée|^indexée malgré"
    r"|sans contenu|^enviada e indexada|se ha indexado aunque|^indexada,|sin contenido"
    r"|sem conteúdo|rağmen dizine eklendi|送信して登録されました|登録しました|차단되었으나",
    "not-discovered": r"unknown to google|неизвестен google|google nicht bekannt",
    "not-crawled": r"^(?:discovered|обнаружена|gefunden|descubierta|détectée|detectada|rilevata"
    r"|keşfedildi|検出|발견됨|виявлено|strona wykryta)",
    "declined": r"^(?:crawled|страница просканирована|gecrawlt|rastreada|explorée|tarandı"
    r"|pagina scansionata|クロール済み|크롤링됨|проскановано|strona zeskanowana)",
    "duplicate": r"duplicate|canonical|канонич|каноніч|копией|kanoni|canónic|canônic|canoniq"
    r"|duplikat|kopya|重複|代替ページ|중복|대체 페이지",
    "blocked": r"40[134]|[45]xx|noindex|robots\.txt|redirec|переадресац|weiterleitung"
    r"|umleitung|yönlendirme|リダイレクト|리디렉션|^blocked|^server error|^not found",
}


@lru_cache(maxsize=1024)
def classify(reason: str) -> str | None:
    """Return the cause that a reason belongs to, or `INDEXED`, or None for unknown words."""
    text = " ".join(reason.lower().split())
    found = (cause for cause, words in _WORDINGS.items() if re.search(words, text))
    return _YANDEX.get(text) or next(found, None)


def cause_of(reason: str) -> str:
    """Return the cause for a page that is known not to be indexed."""
    cause = classify(reason)
    return cause if cause in CAUSES else "other"
