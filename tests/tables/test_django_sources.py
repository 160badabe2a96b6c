"""Django can be set up only once, so these run in a process of their own."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import BASE

CODE = f"""
import json, sitemapkit
from django.contrib.sitemaps import Sitemap
from support.django_shop import *
from sitemapkit.tables.chunk import Reading
from sitemapkit.tables.django import read_django

class Blog(Sitemap):
    def items(self): return ["/post"]
    def location(self, item): return item
    def get_domain(self, site=None): return "blog.example.org"

def attempt(rows, **where):
    try:
        result = sitemapkit.build(rows, **(where or dict(base_url="{BASE}", out="out")))
    except sitemapkit.SitemapkitError as error:
        return str(error)
    return [result.written, *(each.rows for each in result.sources)]

fill(5)
products, hosts = Product.objects.all(), dict(base_url="https://{{host}}/", out="www/{{host}}")
print(json.dumps(dict(
    manager=attempt(Product.objects),
    instances=attempt(list(products.all()))[0],
    querysets=attempt([products[:2], products[2:]]),
    own_host=attempt(Blog, **hosts),
    no_host=attempt(Products, **hosts),
    only=[x.source for x in read_django(dict(a=Products, b=Blog), Reading(only=["b"]))],
)))
"""


def test_the_forms_of_a_django_source():
    paths = filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    got = json.loads(subprocess.check_output([sys.executable, "-c", CODE], env=environment))
    assert "sites framework" in got.pop("no_host")
    assert got == {
        "manager": [5, 5],
        "instances": 5,
        "querysets": [5, 2, 3],
        "own_host": [1, 1],
        "only": ["b"],
    }
    assert [each.name for each in Path("www").iterdir()] == ["blog.example.org"]
