"""A small site with a known truth, a fake Google that knows it, and a key for that Google."""

import functools
import json
import shutil
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

import sitemapkit
from sitemapkit.coverage.engines.google import client
from sitemapkit.demo.google import INDEXED, FakeGoogle, PassingClock
from support import BASE, pages

PROPERTY = "sc-domain:example.com"
ROBOT = "robot@project.example"
DECLINED = "Crawled - currently not indexed"
PRODUCTS, BLOG = pages("products", 600), pages("blog", 200)
# Only the start of each section is indexed: 90% of the products and 40% of the blog.
TRUTH = dict.fromkeys(PRODUCTS + BLOG, DECLINED) | dict.fromkeys(
    PRODUCTS[:540] + BLOG[:80], INDEXED
)


@functools.cache
def private_key():
    return rsa.generate_private_key(65537, 1024)  # loading checks the primes: 50 ms at 2048 bits


@pytest.fixture
def tree(tmp_path_factory):
    """A copy of a tree that is built once."""
    built = tmp_path_factory.getbasetemp() / "products-and-blog"
    if not (built / "sitemap.xml").exists():
        sitemapkit.build(PRODUCTS + BLOG, base_url=BASE, out=built, max_urls=250)
    shutil.copytree(built, "public", dirs_exist_ok=True)
    return "public"


@pytest.fixture
def google(monkeypatch):
    """Also writes key.json."""
    monkeypatch.setattr(client, "FIRST_WAIT", 0.001)
    with FakeGoogle(PROPERTY, dict(TRUTH), PassingClock(time.time())) as fake:
        monkeypatch.setenv("SITEMAPKIT_GOOGLE_API", fake.url)
        pem = private_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        key = {"type": "service_account", "client_email": ROBOT, "private_key": pem.decode()}
        Path("key.json").write_text(json.dumps(key | {"token_uri": f"{fake.url}token"}))
        yield fake


def inspect(google, budget, tree="public", **options):
    options = {"credentials": "key.json", "store": "store.db", "workers": 4} | options
    return sitemapkit.inspect(tree, budget=budget, clock=google.clock, **options)


def sections(tree="public", google=None, **options):
    result = sitemapkit.coverage(tree, store="store.db", clock=google and google.clock, **options)
    return {section.name: section for section in result.sections}


def asked(google):
    return [url for _, url in google.inspected]
