"""The names that people give their columns, and what the cells of each kind look like."""

import re
from collections.abc import Sequence

from sitemapkit.core import table

Cells = Sequence[str]
"""The first few cells of a column that are not empty, trimmed."""


def _names(text: str) -> list[str]:
    return text.replace(" ", "_").split(",")


# The best name comes first.
_SYNONYMS = {
    "loc": _names(
        "url,address,адрес,link,ссылка,page,страница,page url,url страницы,адрес страницы,"
        "url адрес,full url,permalink,location,href,uri,path,урл,urls,links,pages,addresses,"
        "ссылки,страницы,адреса,top pages,landing page,adresse,dirección,indirizzo,endereço,adres,"
        "ünvan,アドレス,g link,ссылка на товар,ссылка на товар на сайте"
    ),
    "lastmod": _names(
        "last mod,last modified,lastmodified,modified,modified at,date modified,modified date,"
        "last modified date,updated,updated at,updated on,last updated,last update,дата изменения,"
        "дата обновления,дата последнего изменения,изменено,обновлено,dernière modification,"
        "zuletzt geändert,última modificación,ultima modifica,última modificação,date,дата"
    ),
    "changefreq": _names("change freq,change frequency,frequency,частота,частота обновления"),
    "priority": _names("приоритет"),
    "section": _names("раздел"),
    "content_hash": [],
    "images": _names(
        "image,image url,image urls,image loc,image link,g image link,photo,picture,pictures,"
        "изображение,изображения,фото,картинка"
    ),
    "image_1000": _names("additional image link,g additional image link"),
    "alternates": [],
    "videos": [],
    "news": [],
    "language": _names("lang,hreflang,locale,язык"),
    "group": _names("hreflang group,translation group,translation key,group key,group id"),
    **{
        f"video_{each.name}": [f"video_{each.name[:-3]}url"] * each.name.endswith("_loc")
        for each in table.VIDEO.fields
    },
    **{
        f"news_{each.name}": [f"news_{each.name.removeprefix('publication_')}"]
        for each in table.NEWS.fields
    },
}
FIELD_OF = {
    name: (field, rank)
    for field, names in _SYNONYMS.items()
    for rank, name in enumerate(dict.fromkeys((field, *names)))
}
LINK_TARGETS = ("alternate_url", "alternate_href", "alternate_loc", "hreflang_url", "href")
NUMBERED_IMAGE = "(?:image|photo|изображение|фото)_?([0-9]+)"
LANGUAGE_COLUMN = "(?:hreflang|alternate)_((?:[a-z]{2}(?:_[a-z]{4})?(?:_[a-z]{2})?)|x_default)"

_URL = re.compile(r"(?i)(?:https?://|/)|[\w.~%-]+(?:/\S*)?(?:/|\.s?html?|\.php)$")
ABSOLUTE = re.compile("(?i)https?://")
PICTURE = re.compile(r"(?i)[^?:]*(?::/[^?:]*)?\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?|$)")
_DATE = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{2}|(?:\w+,? )?\d\d?,?[ -](?:\w+\.?,?[ -])?\d{4}\b")
_PRIORITY = re.compile(r"(?:0?[.,]\d+|1(?:[.,]0+)?)$")
_FREQUENCY = re.compile("(?i)(?:always|hourly|daily|weekly|monthly|yearly|never)$")
CONTENT = {"lastmod": _DATE, "changefreq": _FREQUENCY, "priority": _PRIORITY}


def plain(name: str) -> str:
    """Spell a name without case, padding or punctuation: `lastModified` is `last_modified`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()))


def field_of(name: str) -> tuple[str, int] | None:
    """Return the field that a column's name stands for, and how far it is from the best name."""
    spelled = plain(name)
    if number := re.fullmatch(NUMBERED_IMAGE, spelled):
        return f"image_{int(number[1])}", 0
    if spelled not in FIELD_OF and (code := re.fullmatch(LANGUAGE_COLUMN, spelled)):
        language, *rest = code[1].split("_")
        rest = [{2: part.upper(), 4: part.title()}.get(len(part), part) for part in rest]
        return "hreflang_" + "-".join([language, *rest]), 0
    return FIELD_OF.get(spelled) or FIELD_OF.get(name.strip().lower())


def is_url(cell: str) -> bool:
    """Tell whether a cell looks like a URL or a path."""
    return bool(_URL.match(cell))


def mostly(cells: Cells, form: re.Pattern[str] = _URL) -> bool:
    """Tell whether at least half of the cells have the form; by default, a URL's."""
    return bool(cells) and 2 * sum(bool(form.match(cell)) for cell in cells) >= len(cells)
