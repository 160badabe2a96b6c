"""What crawlers call their columns, in the languages of their interfaces."""

import re
from collections.abc import Sequence

# The best name comes first. Case, spaces, punctuation and a final "1" do not count.
_NAMES = {
    "status_code": """
        status code, http status code, http status, http code, response code, http response code,
        http status code returned, code http, code de statut, code de réponse, code d'état,
        http-statuscode, código de respuesta, código de estado, codice di stato, codice di risposta,
        código de status, código de resposta, kod statusu, kod odpowiedzi, durum kodu, status kodu,
        код ответа, код ответа сервера, код статуса, код состояния, http код, код відповіді,
        код відповіді сервера, ステータスコード, 状态码""",
    "indexability": """
        indexability, indexable, is indexable, is indexable page, indexable status, is compliant,
        compliance, indexabilité, indexierbarkeit, indexabilidad, indicizzabilità, indexabilidade,
        indexeerbaarheid, indeksowalność, индексируемость, індексованість, インデックス可能性,
        可索引性, indexovatelnost""",
    "indexability_status": """
        indexability status, non-indexable reason, non-indexable main reason, statut d'indexabilité,
        indexierbarkeitsstatus, estado de indexabilidad, stato di indicizzabilità,
        stato indicizzabilità, status de indexabilidade, status da indexabilidade,
        status indeksowalności, статус индексируемости""",
    "content_type": """
        content type, mime type, resp headers content-type, content, type de contenu, inhaltstyp,
        tipo de contenido, tipo di contenuto, tipo de conteúdo, typ zawartości, içerik türü,
        тип контента, тип содержимого, тип вмісту, コンテンツタイプ""",
    "meta_robots": "meta robots, robots meta, meta robots tag, robots, мета robots",
    "x_robots_tag": "x-robots-tag, resp headers x-robots-tag, balise x-robots",
    "noindex": "is noindex, noindex, meta noindex, non-indexable, not indexable",
    "disallowed": "disallowed, is disallowed, blocked by robots.txt, is blocked by robots.txt",
    "robots_allowed": "allowed in robots.txt, allowed by robots.txt, разрешен в robots.txt",
    "canonical": """
        canonical link element, canonical url, canonical, rel canonical, canonical link,
        élément de lien en version canonique, canonical-linkelement, elemento de enlace canónico,
        elemento link canonico, elemento de link canônico, канонический url, канонічний url""",
    "redirect_to": """
        redirect url, redirect uri, redirect target, url de redirection, weiterleitungs-url,
        url de redirección, url di reindirizzamento, конечный url редиректа""",
    "depth": """
        crawl depth, depth, page crawl depth, click depth, crawl profondeur, crawltiefe,
        nivel de profundidad, livello di profondità, nível de profundidade, глубина сканирования,
        глубина, уровень вложенности""",
    "inlinks": """
        unique inlinks, no. internal linking urls, liens entrants uniques,
        eindeutige eingehende links, enlaces internos únicos, inlinks, no. of all inlinks,
        no. of href inlinks, incoming internal links, liens entrants, eingehende links,
        enlaces internos, link in entrata, уникальные входящие ссылки, входящие ссылки""",
    "words": """
        word count, no. content words, content word count, no. words, no. of content words,
        nombre de mots, wortanzahl, recuento de palabras, conteggio parole, contagem de palavras,
        количество слов""",
    "response_time": """
        response time, temps de réponse, antwortzeit, tiempo de respuesta, tempo di risposta,
        время ответа, время ответа сервера""",
    "near_duplicates": """
        no. near duplicates, urls with similar content, nombre de quasi-doublons,
        semiduplicados (n.º)""",
}


def _key(name: str) -> str:
    return re.sub(r"[\W_]+|(?<!\d)1\s*$", "", name.lower())


_FIELD_OF = {
    _key(name): (field, rank)
    for field, names in _NAMES.items()
    for rank, name in enumerate([field, *names.split(",")])
}


def crawler_field(name: str) -> str | None:
    """Return the field that a crawler's column holds."""
    return _FIELD_OF.get(_key(name), (None, 0))[0]


def crawler_columns(names: Sequence[str]) -> dict[str, str]:
    """Map each field that a header has, such as `status_code` or `depth`, to its column's name."""
    known = [(_FIELD_OF[key], name) for name in names if (key := _key(name)) in _FIELD_OF]
    best_first = sorted(known, key=lambda each: each[0][1])
    return {field: name for (field, _), name in reversed(best_first)}
