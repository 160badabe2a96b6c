"""Crawlers' exports, from any tool and in any language."""

import pytest
from support import BASE, locs, write
from support.written import build

from sitemapkit import SourceError
from sitemapkit.tables.crawler_columns import crawler_columns

FROG = """{0}ok;text/html;200;OK;{1};;{0}ok
{0}a.css;text/css;200;OK;{1};;
{0}gone;text/html;404;Not Found;{2};{3};
{0}hidden;text/html;200;OK;{2};noindex;
{0}copy;text/html;200;OK;{2};{3};{0}ok
"""
CRAWLS = {
    "French": "Adresse;Type de contenu;Code HTTP;Statut;Indexabilité;Statut d'indexabilité;x\n"
    + FROG.format(BASE, "Indexable", "Non indexable", "Canonisé"),
    "German": "Adresse;Inhaltstyp;Status-Code;Status;Indexierbarkeit;x;y\n"
    + FROG.format(BASE, "Indexierbar", "Nicht indexierbar", "Kanonisiert"),
    "unknown language": "Osoite;Tyyppi;Koodi;Tila;Indeksoitavuus;Syy;Kanoninen\n"
    + FROG.format(BASE, "Kyllä", "Ei", "Muu"),
    "Sitebulb": f"URL,HTTP Status Code,Indexable\n{BASE}ok,200,Yes\n/a.js,200,Yes\n/b,200,No\n",
    "Ahrefs": "PR,URL,HTTP status code,Is indexable page\n9,/ok,200,true\n1,/b,200,false\n",
    "Netpeak": "#,URL,Код ответа сервера\n1,/ok,200 OK\n2,/b,200 OK & Noindex\n3,/c,301 Moved\n",
    "robots.txt": "URL,Status Code,Allowed in robots.txt\n/ok,200,TRUE\n/b,200,FALSE\n",
    "a negative": "URL,Status Code,Non-indexable\n/ok,200,No\n/b,200,Yes\n",
    "status phrases": "URL,Status Code,Text\n/ok,200,fine\n/b,404,missing\n",
    "Xenu": "Address\tStatus-Code\tType\n/ok\t200\ttext/html\n/b\t200\timage/png\n/c\t404\t\n",
    "a script": f"url,status,meta_robots,canonical\n{BASE}ok,200,all,{BASE}%6Fk#a\n/b,302,,\n"
    f'/c,200,"noindex, follow",\n{BASE}d,200,,{BASE}ok\n',
}


@pytest.mark.parametrize("tool", CRAWLS)
def test_only_the_indexable_page_is_listed(tool):
    assert build(write("crawl.csv", CRAWLS[tool])).ok
    assert locs("out") == [f"{BASE}ok"]


@pytest.mark.parametrize(
    ("text", "field", "name"),
    [
        (
            "Osoite,Koodi,Tyyppi,Haku,Koko\n/ok,200,text/html,yes,1\n/b,200,text/html,no,1\n",
            "indexability",
            "Haku",
        ),
        ("url,Tila,Depth,Inlinks\n/ok,200,1,1\n/b,404,1,1\n", "status_code", "Tila"),
    ],
)
def test_a_verdict_that_cannot_be_read_names_the_column_to_map(text, field, name):
    with pytest.raises(SourceError, match=f"--column {field}=NAME"):
        build(write("crawl.csv", text))
    assert build("crawl.csv", columns={field: name}).written == 1
    assert build("crawl.csv", columns={field: None}).written == 2


@pytest.mark.parametrize(
    "text",
    [
        "url,price,depth\n/a,200,1\n/b.pdf,404,2\n",
        "url,status,content_type\n/a,1,article\n/b,0,page\n",
        "id,canonical_url\n1,/a\n2,/b\n",
        "url,depth,content_type,robots\n/a,1,article,\n/b,2,page,all\n",
    ],
)
def test_an_ordinary_table_is_not_taken_for_a_crawl(text):
    assert build(write("pages.csv", text)).written == 2


def test_the_best_name_wins():
    header = ["Liens entrants", "Liens entrants uniques", "Meta Robots 1", "Meta Robots 2", "H1-1"]
    assert crawler_columns(header) == {"inlinks": header[1], "meta_robots": header[2]}


@pytest.mark.parametrize(
    ("name", "yes", "no"), [("Ευρετηρίαση", "Ναι", "Όχι"), ("Индексация", "Разрешена", "Запрещена")]
)
def test_a_verdict_in_unknown_words_stops_the_run(name, yes, no):
    text = f"URL,Status Code,{name}\n/ok,200,{yes}\n/hidden,200,{no}\n/gone,404,{no}\n"
    with pytest.raises(SourceError, match="--column indexability=NAME"):
        build(write("crawl.csv", text))
