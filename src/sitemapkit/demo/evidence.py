"""The files that the shop's owner would bring: a crawler's export and an access log."""

import gzip
import random
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from sitemapkit.demo.shop import BASE_URL, NOINDEX, Page

LOG_DAYS = 7
_FORGOTTEN_PAGES = 120
_UNLINKED_DEPTH = 8  # the crawler gives up before it
_GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
_BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0"
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def write_crawl(path: Path, listed: list[Page], week: int) -> None:
    """Write a crawl with Screaming Frog's columns. It also finds pages that no sitemap lists."""
    chance = random.Random(1)
    found = [(p.url, p.depth, p.state(week) == NOINDEX) for p in listed]
    found += [(f"{BASE_URL}en/recipes/{n}", 3, False) for n in range(_FORGOTTEN_PAGES)]
    rows = [
        {
            "Address": url,
            "Content Type": "text/html",
            "Status Code": 200,
            "Indexability": "Non-Indexable" if has_noindex else "Indexable",
            "Indexability Status": "noindex" if has_noindex else "",
            "Word Count": chance.randrange(150, 1_500),
            "Crawl Depth": depth,
            "Unique Inlinks": chance.randint(1, 60 // depth),
        }
        for url, depth, has_noindex in found
        if depth < _UNLINKED_DEPTH
    ]
    pl.DataFrame(rows).write_csv(path)


def write_log(path: Path, listed: list[Page], today: date) -> None:
    """Write last week's log. Googlebot seldom gets to deep pages, and wastes visits on filters."""
    chance = random.Random(2)
    paths = [(page.url.removeprefix(BASE_URL), 0.2 if page.is_deep else 0.5) for page in listed]
    visits = [(path, _GOOGLEBOT) for path, share in paths if chance.random() < share]
    visits += [(f"en/catalog/?sort=price&page={n}", _GOOGLEBOT) for n in range(len(visits) // 4)]
    visits += [(path, _BROWSER) for path, _ in paths[::10]]
    chance.shuffle(visits)
    lines = []
    for number, (target, agent) in enumerate(visits):
        day = today - timedelta(LOG_DAYS - number * LOG_DAYS // len(visits))
        time = f"{day:%d}/{_MONTHS[day.month - 1]}/{day.year}:12:00:00 +0000"
        lines.append(f'192.0.2.1 - - [{time}] "GET /{target} HTTP/1.1" 200 5120 "-" "{agent}"\n')
    path.write_bytes(gzip.compress("".join(lines).encode(), compresslevel=1))
