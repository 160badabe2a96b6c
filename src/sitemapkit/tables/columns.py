"""Which column of a source holds what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.tables import crawls
from sitemapkit.tables import names as known
from sitemapkit.tables.crawler_columns import crawler_field
from sitemapkit.tables.names import Cells, field_of, mostly, plain

SAMPLE_ROWS = 200
MAX_COLUMNS = 16_384  # as in Excel

_ADDRESSES = re.compile(r"(?i)https?://|[/\[{]|\S+/")
_COUNT = re.compile(r"(?i)(?:[0-9.,]+|yes|no|true|false|да|нет)$")
_HAS_DIGITS = re.compile(r".*[0-9]{2}")
_CODE = re.compile(r"(?i)[a-z]{2}(?:[-_]|$)")


@dataclass(frozen=True)
class SourceColumns:
    """`used` maps each field to the source's name for it. `kind` is what it is, if no table."""

    source: str
    used: Mapping[str, str]
    unused: tuple[str, ...] = ()
    kind: str | None = None


class Columns:
    """Picks columns, by the user's `mapping` from field to name, and remembers what it picked."""

    needs_urls = True
    """If false, every table in a file is read, with or without URLs."""

    needs_verdict = True
    """If true, a crawler's export must say which of its URLs belong in a sitemap."""

    def __init__(self, mapping: Mapping[str, str | int | None] | None = None) -> None:
        self._mapping = {_field(key): str(name or "") for key, name in (mapping or {}).items()}
        if self._mapping.get("loc") == "":
            raise ConfigError("--column loc= needs the name or the number of the column of URLs.")
        self._found: set[str] = set()
        self.sources: dict[str, SourceColumns] = {}
        self.feeds: set[str] = set()
        """The sources that are product feeds."""

    @property
    def given_names(self) -> list[str]:
        """The names of the columns that the user has mapped."""
        return [name for name in self._mapping.values() if name]

    def names_urls(self, name: str) -> bool:
        """Tell whether a cell is what a column of URLs would be headed."""
        field, _ = field_of(name) or ("", 0)
        given = plain(self._mapping.get("loc", ""))
        return field == "loc" or (given == plain(name) != "" and not given.isdigit())

    def pick(
        self,
        names: Sequence[str],
        samples: Sequence[Cells],
        source: str,
        above: Sequence[Cells] = (),
    ) -> dict[str, int]:
        """Map each field to the place of its column. A column with no header has an empty name."""
        refuse_too_wide(len(names), source)
        picked = self._mapped(names)
        picked |= _joined_link(names, picked)
        left_out = {field: None for field, name in self._mapping.items() if not name}
        mapped = {field: n for field, n in (left_out | picked).items() if field in crawls.FIELDS}
        crawl = crawls.verdict_columns(names, samples, mapped)
        if self.needs_verdict:
            crawls.require_verdict(names, samples, crawl, mapped, source)
        picked = {field: n for field, n in picked.items() if field not in crawls.FIELDS} | crawl
        if _is_feed(names):
            self.feeds.add(source)
        ranked = sorted(
            (found[1], place, found[0])
            for place, name in enumerate(names)
            if (found := field_of(name)) and place not in picked.values()
        )
        for rank, place, field in ranked:
            if field != "loc" and field not in left_out and _fits(field, rank, samples[place]):
                picked.setdefault(field, place)
        if "loc" not in picked:
            picked["loc"] = _urls_column(names, samples, ranked, picked, source, bool(crawl))
        for field, form in known.CONTENT.items() if not any(names) else ():
            like = [place for place, cells in enumerate(samples) if mostly(cells, form)]
            if len(like) == 1 and field not in self._mapping and like[0] not in picked.values():
                picked[field] = like[0]
        if "language" not in picked and "group" in picked:
            if "group" in self._mapping:
                raise SourceError(
                    f"{source}: a group needs a language.", remedy="Pass --column language=NAME."
                )
            del picked["group"]

        picked = {"loc": picked["loc"]} | dict(sorted(picked.items(), key=lambda item: item[1]))
        before = self.sources.get(source, SourceColumns(source, {})).used
        used = {**before, **{field: _title(names, place) for field, place in picked.items()}}
        titles = (_title(names, n) for n, name in enumerate(names) if name.strip() or samples[n])
        unused = tuple(title for title in titles if title not in used.values())
        self.sources[source] = SourceColumns(source, used, unused)
        return picked

    def require_mapped(self) -> None:
        """Once all is read, refuse a mapping that no source had a column for."""
        titles = [t for each in self.sources.values() for t in (*each.used.values(), *each.unused)]
        for field, name in self._mapping.items():
            if name and field not in self._found:
                raise ConfigError(
                    f"--column {field}={name}: there is no such column. Found: {_listing(titles)}."
                )

    def _mapped(self, names: Sequence[str]) -> dict[str, int]:
        places = {str(place + 1): place for place in range(len(names))}
        for spell in (plain, str.strip):
            places |= {spell(name): place for place, name in reversed(list(enumerate(names)))}
        places.pop("", None)
        picked = {
            field: place
            for field, name in self._mapping.items()
            if (place := places.get(name.strip(), places.get(plain(name)))) is not None
        }
        self._found |= picked.keys()
        return picked


def refuse_too_wide(width: int, place: str) -> None:
    """Raise for a row with more cells than any table has."""
    if width > MAX_COLUMNS:
        raise SourceError(
            f"{place}: a row has more than {MAX_COLUMNS:,} cells.",
            remedy="Give each URL a row of its own.",
        )


def _field(key: str) -> str:
    if found := field_of(key):
        return found[0]
    if (field := crawler_field(key)) in crawls.FIELDS:
        return field
    raise ConfigError(
        f"--column {key}=: there is no such field. Write the field first, as in --column "
        "loc=Address. Fields: loc, lastmod, changefreq, priority, section, language, group, "
        "images, alternates, videos, news, content_hash, status_code, indexability, and flat "
        "ones such as image_1, hreflang_de, video_title and news_title."
    )


def _is_feed(names: Sequence[str]) -> bool:
    """Tell Google Merchant's and Yandex Market's tables from others."""
    found = {plain(name).removeprefix("g_") for name in names}
    if "link" in found:
        return bool(found & {"image_link", "availability"}) or {"id", "price"} <= found
    is_yml = {"url", "price"} <= found and found & {"picture", "currency_id", "currencyid"}
    return bool(is_yml) or "ссылка_на_товар_на_сайте" in found


def _joined_link(names: Sequence[str], picked: Mapping[str, int]) -> dict[str, int]:
    """Find the columns of one alternate a row, as a SQL join gives them."""
    free = {plain(name): n for n, name in enumerate(names) if n not in picked.values()}
    code = next((free[name] for name in ("hreflang", "alternate_hreflang") if name in free), None)
    href = next((free[name] for name in known.LINK_TARGETS if name in free), None)
    others = (field_of(name) for name, place in free.items() if place != href)
    has_loc = "loc" in picked or any(found and found[0] == "loc" for found in others)
    if code is None or href is None or not has_loc:
        return {}
    return {"link_hreflang": code, "link_href": href}


def _fits(field: str, rank: int, cells: Cells) -> bool:
    """A column with only a similar name is used if its cells have the right form."""
    if not cells:
        return True
    if field in ("images", "alternates", "videos", "news") and not rank:
        return not all(map(_COUNT.match, cells))
    if field.startswith("image"):
        return any(map(_ADDRESSES.match, cells))
    forms = {"lastmod": _HAS_DIGITS, "changefreq": known.CONTENT["changefreq"], "language": _CODE}
    return not rank or field not in forms or any(map(forms[field].match, cells))


def _urls_column(
    names: Sequence[str],
    samples: Sequence[Cells],
    ranked: list[tuple[int, int, str]],
    picked: Mapping[str, int],
    source: str,
    is_crawl: bool,
) -> int:
    named = [place for _, place, field in ranked if field == "loc"]
    if named and plain(names[named[0]]) == "loc":
        return named[0]
    holding = [n for n, cells in enumerate(samples) if n not in picked.values() and mostly(cells)]
    holding = [n for n in holding if n in named or not mostly(samples[n], known.PICTURE)]
    choices = [place for place in named if place in holding]
    # A name is not trusted over the cells of another column if its own are all something else.
    likely = [n for n in named if not samples[n] or any(map(known.is_url, samples[n]))]
    choices = choices or likely[:1] or holding or named[:1]
    choices = [place for place in choices if mostly(samples[place], known.ABSOLUTE)] or choices
    if len({tuple(samples[place]) for place in choices}) == 1 or (is_crawl and choices[:1] == [0]):
        return choices[0]
    if len(names) == 1 and not picked:
        return 0
    if choices:
        name = names[choices[0]]
        first = name.strip() if name.strip() and names.count(name) == 1 else choices[0] + 1
        listed = _listing([_title(names, place) for place in choices])
        raise SourceError(
            f"{source}: several columns hold URLs ({listed}).",
            remedy=f"Say which lists the pages, as in --column 'loc={first}'.",
        )
    titles = [_title(names, place) for place in range(len(names))]
    raise SourceError(
        f"{source}: no column holds URLs (it has {_listing(titles)}). A URL starts with https://, "
        "http:// or /.",
        remedy="Name the column loc, or pass --column loc=NAME.",
    )


def _title(names: Sequence[str], place: int) -> str:
    return names[place].strip() or f"column {place + 1}"


def _listing(titles: Sequence[str]) -> str:
    return ", ".join(repr(title[:40]) for title in titles[:12]) or "none"
