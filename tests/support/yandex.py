"""A fake Yandex, and what the manual's pages about it take their reader to have."""

import sys
import time
from pathlib import Path

import pytest
import stamina

import sitemapkit
from sitemapkit.coverage.engines.yandex.api import ATTEMPTS
from sitemapkit.demo.google import INDEXED, PassingClock
from sitemapkit.demo.yandex import SEARCHABLE, FakeYandex, host_entry
from support import BASE, urlset, write
from support.google import TRUTH


def in_yandex_words(states):
    return {url: SEARCHABLE if state == INDEXED else "LOW_QUALITY" for url, state in states.items()}


@pytest.fixture
def yandex(monkeypatch):
    """It knows the `tree` of support.google: 90% of the products and 40% of the blog."""
    with (
        FakeYandex(BASE, in_yandex_words(TRUTH), PassingClock(time.time())) as server,
        stamina.set_testing(True, attempts=ATTEMPTS, cap=True),
    ):
        server.build_seconds = 0
        monkeypatch.setenv("SITEMAPKIT_YANDEX_TOKEN", server.token)
        monkeypatch.setenv("SITEMAPKIT_YANDEX_API", server.url)
        yield server


@pytest.fixture
def yandex_client(yandex, google):
    write("urls.csv", "\n".join(["loc", *TRUTH]))
    sitemapkit.build("urls.csv", base_url=BASE, out="public")
    return {"y0_YOUR-TOKEN": yandex.token}


@pytest.fixture
def fifteen_clients(yandex, google, tmp_path):
    """Both engines know each client. The seventh one's sitemaps are gone."""
    sites = [f"https://client{number:02}.example/" for number in range(1, 16)]
    google.sites = dict.fromkeys(sites, "siteFullUser")
    google.states = {f"{site}tea/{n}": INDEXED for site in sites for n in range(3)}
    yandex.hosts, yandex.states = list(map(host_entry, sites)), in_yandex_words(google.states)
    for site in sites[:6] + sites[7:]:
        write(f"sites/{site[8:]}sitemap.xml", urlset(f"{site}tea/{n}" for n in range(3)))
    return {
        "https://client": f"{tmp_path}/sites/client",
        "/srv/seo/venv/bin": str(Path(sys.executable).parent),
        "/srv/seo": str(tmp_path),
    }
