"""Each rule on its own examples, and the pages that are made from the declarations."""

import gzip
import re
from xml.sax.saxutils import escape, quoteattr

import pytest
from support import NAMESPACE, write

from sitemapkit.api.check import check
from sitemapkit.api.explain import explain
from sitemapkit.check import catalogue, search_console
from sitemapkit.check.explaining import example_pair
from sitemapkit.core import findings
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.examples import SHOP, page
from sitemapkit.core.protocol import EXTENSION_NAMESPACES
from sitemapkit.rules.items import EXAMPLE_NOW, ItemRule

RULES = catalogue.check_rules()
DECLARED = "".join(f' xmlns:{name}="{url}"' for name, url in EXTENSION_NAMESPACES.items())


def repeats(line):
    text, _, count = line.partition(" × ")
    return [(text, n) for n in range(1, int(count.replace(",", "")) + 1)] if count else [(text, 0)]


def numbered(text, n):
    return text.replace("{n}", str(n)).replace("{n+1}", str(n + 1)) if n else text


def spelt_out(example):
    """Yield each file's name, how it is served, and its bytes."""
    parts = re.split(r"(?m)^\[(.+)\]$\n?", example)
    for heading, text in (
        zip(parts[1::2], parts[2::2], strict=True) if parts[1:] else [("sitemap.xml", example)]
    ):
        body = "\n".join(numbered(*each) for line in text.splitlines() for each in repeats(line))
        if root := {"<url>": "urlset", "<site": "sitemapindex"}.get(body[:5]):
            body = f'<{root} xmlns="{NAMESPACE}"{DECLARED}>\n{body}\n</{root}>'
        for title, n in repeats(heading):
            name, *how = numbered(title, n).split(", ")
            yield name, how, numbered(body, n).encode()


def run(rule, example, site):
    options = {
        "engine": rule.engine or (),
        "search_console": "--search-console" in rule.needs,
        "pages": int("--pages" in rule.needs),
        "now": EXAMPLE_NOW,
    }
    is_live = "[/robots.txt" in example
    for name, how, data in spelt_out(example):
        if is_live:
            status = int(how[0].removeprefix("HTTP ")) if how else 200
            headers = dict(each.split(": ") for each in how[1:])
            body = data.replace(b"https://example.com/", site.url.encode())
            site.routes[name if name[0] == "/" else f"/shop/{name}"] = (status, headers, body)
        else:
            data = gzip.compress(data) if how else data
            data = gzip.compress(data) if how == ["gzip twice"] else data
            write(name, data[:-12] if how == ["gzip cut short"] else data)
    if is_live:
        start = "shop/sitemap.xml" * ("/shop/sitemap.xml" in site.routes)
        return check(site.url + start, rate=1000, **options)
    return check(".", base_url=SHOP, **options)


def element(prefix, name, value, **attributes):
    if value is None:
        return ""
    spelt = "".join(f" {key}={quoteattr(each)}" for key, each in attributes.items() if each)
    return f"<{prefix}:{name}{spelt}>{value}</{prefix}:{name}>"


def video(fields):
    inside = [element("video", "tag", tag) for tag in fields.get("tags", ())]
    for name, value in fields.items():
        if name != "tags" and not name.endswith("_relationship"):
            relationship = fields.get(f"{name}_relationship")
            inside += element("video", name, value and escape(value), relationship=relationship)
    return element("video", "video", "".join(inside))


def as_xml(column, value):
    if column == "news":
        names = (element("news", n, value[f"publication_{n}"]) for n in ("name", "language"))
        inside = [element("news", "publication", "".join(names))]
        inside += (element("news", name, value[name]) for name in ("publication_date", "title"))
        return element("news", "news", "".join(inside))
    spell = {
        "images": lambda url: element("image", "image", element("image", "loc", url)),
        "alternates": lambda link: element("xhtml", "link", "", rel="alternate", **link),
        "videos": video,
    }
    return "".join(map(spell[column], value))


def pair(rule):
    if isinstance(rule, ItemRule):
        return [page("tea", as_xml(rule.column, value)) for value in (rule.bad, rule.good)]
    return example_pair(rule)


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_a_rule_fires_on_its_bad_example(rule, site):
    result = run(rule, pair(rule)[0], site)
    [finding] = [each for each in result.findings if each.rule == rule.id]
    assert finding.examples[0].file
    assert finding.severity != "error" or not result.ok


# Many rules share a good example, which is checked once for each set of options.
_BY_GOOD_EXAMPLE = {(pair(rule)[1], rule.engine, rule.needs): rule for rule in RULES.values()}


@pytest.mark.parametrize("rule", _BY_GOOD_EXAMPLE.values(), ids=lambda rule: rule.id)
def test_a_good_example_gives_no_finding(rule, site):
    result = run(rule, pair(rule)[1], site)
    # A lone page's alternates cannot be a whole set.
    excused = {"hreflang_no_self"} if rule.id == "hreflang_href_not_url" else set()
    assert {each.rule for each in result.findings} == excused
    assert result.urls


def test_explain_finds_every_rule_of_every_command_under_an_id_of_its_own():
    known = catalogue.all_rules()
    assert len(known) == len(findings.RULES) > len(RULES)
    assert explain("import-not-url")[0].message == known["import_not_url"].message


def test_every_message_that_can_be_known_offline_has_a_rule(shared):
    text = (shared / "reference" / "protocol.md").read_text(encoding="utf-8")
    table = text.partition("| Message | Trigger | From |\n|---|---|---|\n")[2].partition("\n\n")[0]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()]
    assert len(rows) > 30
    for names, _, source in rows:
        for name in re.split(r" / | \[| \(", names.replace("`", ""))[0].split("; "):
            rules = search_console.MESSAGES[name]
            assert source in ("N", "no") or not isinstance(rules, str), name


def test_explain(cli):
    done = cli("explain", "lastmod-no-zone")
    assert "<lastmod>2026-03-09T17:30:00</lastmod>" in done.stdout
    assert "Search Console: Invalid date" in done.stdout
    assert len(cli("explain").stdout.splitlines()) == len(RULES) + 1
    assert "(я × 340)" in cli("explain", "loc_too_long").stdout


def test_explain_takes_a_message_of_search_console_or_another_commands_rule(cli):
    assert "too_many_urls (error)" in cli("explain", "too", "many", "URLs").stdout
    assert explain("row_ragged")[0].severity == "error"
    with pytest.raises(ConfigError, match="Google's side"):
        explain("Temporary error")


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("Nested indexing", "nested_index"),
        ("Sitemap could not be read", "file_unread"),
        ("HTTP Error: 404", "file_unread"),
        ("Couldn’t fetch.", "file_unread"),
        ("Missing <publication> tag", "news_incomplete"),
    ],
)
def test_explain_takes_a_message_as_it_is_pasted(words, first):
    assert explain(words)[0].rule == first


def test_an_unknown_rule_is_refused_with_the_nearest(cli):
    write("sitemap.xml", page("tea"))
    for arguments in (["explain", "url_duplicates"], ["check", ".", "--ignore", "url_duplicates"]):
        done = cli(*arguments)
        assert (done.exit_code, "Did you mean url_duplicate" in done.stderr) == (2, True)
