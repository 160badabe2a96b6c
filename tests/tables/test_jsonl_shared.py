"""Rows that repeat their images and links are read as if each stood alone."""

import json
from pathlib import Path

import pytest
from support import rules
from support.written import build, entries, links

from sitemapkit import SourceError
from sitemapkit.tables import lines

PATHS = {code: f"/{code}/{'long-' * 20}" for code in ("en", "de", "fr", "ru")}


def translations(number, **first):
    urls = {code: f"{path}{number}" for code, path in PATHS.items()}
    alternates = [{"hreflang": code, "href": url} for code, url in urls.items()]
    return [first | {"loc": url, "alternates": alternates} for url in urls.values()]


def saved(rows):
    Path("rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "rows.jsonl"


@pytest.mark.parametrize(
    "odd",
    [
        {},
        {"meta": {"alternates": [{"hreflang": "it", "href": "/it"}]}},
        {'not "alternates': [{"hreflang": "it", "href": "/it"}]},
        {"note": '"alternates":'},
    ],
)
def test_a_file_gives_what_its_objects_give(odd, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 4_000)
    rows = [*translations(0), {"loc": "/alone", "lastmod": "2026-01-02"}, *translations(1, **odd)]
    rows += [row | {"lastmod": "2026-01-03", "images": ["/a.jpg"]} for row in translations(2)]
    rows.append({"loc": "/last", "priority": "0.5"})
    assert not build(saved(rows)).findings
    assert (len(entries()), len(links()[PATHS["de"] + "1"])) == (14, 4)
    assert not build(rows).files_written


def test_a_fault_in_a_shared_list_is_reported_for_each_line():
    rows = [*translations(0), *translations(1)]
    rows[4]["alternates"].append({"hreflang": "english", "href": "/x"})
    result = build(saved(rows))
    assert rules(result) == {"hreflang_invalid": 4}
    assert [each.line for each in result.findings[0].examples] == [5, 6, 7, 8]


def test_a_broken_line_is_named():
    path = Path(saved([row for number in range(60) for row in translations(number)]))
    path.write_text(path.read_text()[:-3])
    with pytest.raises(SourceError, match=r"rows\.jsonl:240: this is not one JSON object"):
        build(path)
