"""The hash of a static page changes with its content, and not with its template."""

import pytest
from support import BASE, write

from sitemapkit.build.sources.page_content import content_hash
from sitemapkit.build.sources.sites import read_site
from sitemapkit.html import Page
from sitemapkit.tables.chunk import Reading

HEAD = """<!doctype html><html><head><title>Green tea</title>
<link rel=stylesheet href="/app.1111aaaa.css"><script nonce="1111aaaa">built = 2026</script>
<script type="application/ld+json">{"@type": "Product", "price": 120, "copyrightYear": 2026,
"dateModified": "2026-01-02", "image": ["/_astro/tea.Bx1111aaaa_Z.webp"]}</script></head>"""
TEXT = """<h1>Sencha</h1> <!-- 2026 --> <p>Заваривать <b>две</b> минуты. <a href="../black">More</a>
<a href="/list-1111aaaa.pdf?v=2026">List</a> <img src="/t.1111aaaa.png" alt="A cup">
<meta itemprop="sku" content="T-7"><input type=hidden value=1111aaaa></p>
<p>© Tea Ltd 2019–2026</p>"""
LINK = '<a href="/old-post">Old post</a>'
LAYOUTS = [
    f"<div>{LINK}</div><main>{TEXT}</main><div>{LINK} 2026</div>",
    f"<main><nav>{LINK}</nav><div>{TEXT}</div><aside>{LINK}</aside></main>",
    f"<div>{LINK}</div><div role=main>{TEXT}</div>",
    f"<div>{LINK}<article>{LINK}</article></div><article><header>{TEXT}</header></article>",
    f"<div>{LINK}</div><div id=content>{TEXT}</div>",
    f"<header>{LINK}</header>{TEXT}<aside>{LINK}</aside><footer>2026 {LINK}</footer>",
    f"<ul class=menu>{LINK}</ul><div class=with-sidebar>{TEXT}</div><p id=latest-posts>{LINK}</p>",
]
NO_CHANGE = {"1111aaaa": "2222bbbb", "2026": "2027", "old-post": "new", "Old": "New", "> <": ">\n<"}
CHANGE = {"две": "три", "минуты": "часа", "black": "red", "120": "130", "T-7": "T-8"}
CHANGE |= {"Green": "White", "A cup": "A pot", "list-": "terms-", "Sencha": "Matcha"}


def hashed(html):
    return content_hash(Page(html.encode(), f"{BASE}tea/green"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_content_counts(layout):
    html = f"{HEAD}<body class=sidebar>{layout}</body></html>"
    for old, new in (NO_CHANGE | CHANGE).items():
        assert (hashed(html.replace(old, new)) != hashed(html)) == (old in CHANGE), old


def test_the_hash_is_the_same_in_every_version():
    assert {hashed(HEAD + layout) for layout in LAYOUTS} == {"a0018b55f53eda77fd37ad3dc13b7e3a"}


def test_a_site_gives_hashes_only_when_asked():
    write("site/a.html", HEAD + TEXT)
    write("site/b.html", "")
    plain, asked = (next(read_site("site", Reading(hash_content=x))).load() for x in (False, True))
    assert "content_hash" not in plain.columns
    assert asked["content_hash"].drop_nulls().n_unique() == 2
