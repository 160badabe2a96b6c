"""A tea shop in two languages, and what invented search engines think of its pages."""

import random
import zipfile
from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from sitemapkit.demo.google import INDEXED
from sitemapkit.demo.yandex import SEARCHABLE

BASE_URL = "https://shop.example/"
PROPERTY = "sc-domain:shop.example"
WEEKS = 4
WEEKLY_GAIN, WEEKLY_LOSS = 0.03, 0.02  # the parts of each folder that come and go

_DECLINED = "Crawled - currently not indexed"
_WAITING = "Discovered - currently not indexed"
_UNKNOWN = "URL is unknown to Google"
_COPY = "Duplicate, Google chose different canonical than user"
NOINDEX = "Excluded by ‘noindex’ tag"
_WORDS = {
    "en": ("green", "smoky", "spring", "oolong", "jasmine", "mountain", "teapot", "blend"),
    "ru": ("зелёный", "дымный", "весенний", "улун", "жасмин", "горный", "чайник", "купаж"),
}
_NEAR, _DEEP = range(2, 5), range(5, 9)  # clicks from the home page
_BLOG_NEAR, _BLOG_DEEP = (0.75,) * WEEKS, (0.12,) * WEEKS
# A deep post that is linked in the first week catches up as it is crawled again.
_BLOG_LINKED = (0.12, 0.45, 0.75, 0.75)
# Folder, pages, their depth, the share indexed in each week, and why the rest are not.
_FOLDERS = (
    ("products/tea", 12_000, _NEAR, (0.94,) * WEEKS, (_WAITING, _WAITING, _UNKNOWN, _COPY)),
    ("products/ware", 5_000, _NEAR, (0.8,) * WEEKS, (_WAITING, _COPY)),
    ("blog/guides", 1_000, _NEAR, _BLOG_NEAR, (_DECLINED, _WAITING)),
    ("blog/guides", 800, _DEEP, _BLOG_DEEP, (_DECLINED, _WAITING)),
    ("blog/news", 1_200, _NEAR, _BLOG_NEAR, (_DECLINED, _DECLINED, _WAITING)),
    ("blog/news", 2_000, _DEEP, _BLOG_DEEP, (_DECLINED, _DECLINED, _DECLINED, _WAITING, _UNKNOWN)),
    ("brands", 900, _NEAR, (0.95, 0.95, 0.95, 0.5), (NOINDEX, NOINDEX, NOINDEX, _COPY)),
    ("catalog", 600, _NEAR, (0.97,) * WEEKS, (_COPY,)),
    ("help", 40, _NEAR, (0.9,) * WEEKS, (_DECLINED,)),
)
_YANDEX_SHARE = 0.9  # of Google's
_YANDEX_REASONS = {NOINDEX: "NO_INDEX", _COPY: "DUPLICATE", _UNKNOWN: "UNKNOWN_URL"}


@dataclass(frozen=True)
class Page:
    """A page is indexed while its `luck` is under the week's share. It is listed in `weeks`."""

    loc: str
    lastmod: date
    luck: float
    shares: tuple[float, ...]
    reason: str
    weeks: range = range(WEEKS)
    depth: int = _NEAR.start

    def state(self, week: int) -> str:
        """Return Google's wording."""
        return INDEXED if self.luck < self.shares[week] else self.reason

    def yandex_state(self, week: int) -> str:
        """Return Yandex's code."""
        if self.luck < self.shares[week] * _YANDEX_SHARE:
            return SEARCHABLE
        return _YANDEX_REASONS.get(self.state(week), "LOW_DEMAND")

    def linked(self) -> "Page":
        """Return a post after the fix: a link to it from a page near the home page."""
        return replace(self, depth=_NEAR.start, shares=_BLOG_LINKED) if self.is_deep else self

    @property
    def is_deep(self) -> bool:
        """Tell whether it has the blog's fault: only a long run of archive pages leads to it."""
        return self.depth in _DEEP

    @cached_property
    def url(self) -> str:
        """The address as a sitemap spells it."""
        return quote(self.loc, safe=":/")

    @property
    def sitemap(self) -> str:
        """The address of its section's index."""
        return f"{BASE_URL}sitemap-{self.loc.split('/')[4]}.xml"


def pages(today: date) -> list[Page]:
    """Return the pages of all weeks, the same every time."""
    chance = random.Random(4)
    found: list[Page] = []
    for folder, count, depths, shares, reasons in _FOLDERS:
        gained = round(count * WEEKLY_GAIN)
        for first in [0] * count + [week for week in range(1, WEEKS) for _ in range(gained)]:
            end = next((w for w in range(first + 1, WEEKS) if chance.random() < WEEKLY_LOSS), WEEKS)
            language = chance.choice(("en", "en", "ru"))
            slug = "-".join(chance.sample(_WORDS[language], 2))
            loc = f"{BASE_URL}{language}/{folder}/{slug}-{len(found)}"
            lastmod = today - timedelta(7 * (WEEKS - first) + (not first) * chance.randrange(900))
            luck, reason, depth = chance.random(), chance.choice(reasons), chance.choice(depths)
            found.append(Page(loc, lastmod, luck, shares, reason, range(first, end), depth))
    return found


def write_export(path: Path, sitemap: str, listed: list[Page], today: date) -> None:
    """Write a sitemap's Page indexing export, as Search Console does in Russian."""
    states = Counter(page.state(WEEKS - 1) for page in listed)
    indexed = states.pop(INDEXED)
    wordings = {_COPY: "Страница является копией. Канонический вариант не выбран пользователем."}
    days = [f"{today - timedelta(n)},{states.total()},{indexed},0" for n in range(28, 0, -1)]
    issues = [f"{wordings.get(why, why)},Сайт,Не начато,{count}" for why, count in states.items()]
    members = {
        "Диаграмма": ["Дата,Не проиндексировано,Проиндексированные,Показы", *days],
        "Критические проблемы": ["Причина,Источник,Проверка,Страницы", *issues],
        "Метаданные": ["Ресурс,Значение", f"Sitemap,{sitemap}"],
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, lines in members.items():
            archive.writestr(f"{name}.csv", "\n".join(lines))
