"""A tea shop in two languages, and what an invented Google thinks of its pages."""

import random
import zipfile
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path
from urllib.parse import quote

from sitemapkit.demo.google import INDEXED

BASE_URL = "https://shop.example/"
PROPERTY = "sc-domain:shop.example"
WEEKS = 4
WEEKLY_GAIN, WEEKLY_LOSS = 0.03, 0.02  # the parts of each folder that come and go

_DECLINED = "Crawled - currently not indexed"
_WAITING = "Discovered - currently not indexed"
_UNKNOWN = "URL is unknown to Google"
_COPY = "Duplicate, Google chose different canonical than user"
_NOINDEX = "Excluded by ‘noindex’ tag"
_WORDS = {
    "en": ("green", "smoky", "spring", "oolong", "jasmine", "mountain", "teapot", "blend"),
    "ru": ("зелёный", "дымный", "весенний", "улун", "жасмин", "горный", "чайник", "купаж"),
}
# Folder, pages, the share indexed in each week, and why the rest are not.
_FOLDERS = (
    ("products/tea", 12_000, (0.94,) * WEEKS, (_WAITING, _WAITING, _UNKNOWN, _COPY)),
    ("products/ware", 5_000, (0.8,) * WEEKS, (_WAITING, _COPY)),
    ("blog/guides", 1_800, (0.5, 0.6, 0.7, 0.72), (_DECLINED, _WAITING)),
    ("blog/news", 3_200, (0.22,) * WEEKS, (_DECLINED, _DECLINED, _DECLINED, _WAITING, _UNKNOWN)),
    ("brands", 900, (0.95, 0.95, 0.95, 0.5), (_NOINDEX, _NOINDEX, _NOINDEX, _COPY)),
    ("catalog", 600, (0.97,) * WEEKS, (_COPY,)),
    ("help", 40, (0.9,) * WEEKS, (_DECLINED,)),
)


@dataclass(frozen=True)
class Page:
    """A page is indexed while its `luck` is under its folder's share. It is listed in `weeks`."""

    loc: str
    lastmod: date
    luck: float
    shares: tuple[float, ...]
    reason: str
    weeks: range = range(WEEKS)

    def state(self, week: int) -> str:
        """Return Google's wording."""
        return INDEXED if self.luck < self.shares[week] else self.reason

    @property
    def url(self) -> str:
        """The address as a sitemap spells it."""
        return quote(self.loc, safe=":/")


def pages(today: date) -> list[Page]:
    """Return the pages of all weeks, the same every time."""
    chance, found = random.Random(4), []
    for folder, count, shares, reasons in _FOLDERS:
        gained = round(count * WEEKLY_GAIN)
        first_weeks = [0] * count + [week for week in range(1, WEEKS) for _ in range(gained)]
        for number, first in enumerate(first_weeks):
            end = next((w for w in range(first + 1, WEEKS) if chance.random() < WEEKLY_LOSS), WEEKS)
            language = chance.choice(("en", "en", "ru"))
            slug = "-".join(chance.sample(_WORDS[language], 2))
            luck = chance.random()
            age = timedelta(round(7 * WEEKS + 600 * luck * chance.random() * 2))
            if first:
                age = timedelta(7 * (WEEKS - first))
            loc = f"{BASE_URL}{language}/{folder}/{slug}-{number}"
            reason = chance.choice(reasons)
            found.append(Page(loc, today - age, luck, shares, reason, range(first, end)))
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
