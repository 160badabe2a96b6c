"""Readers against oracles that share no code with them, on input that no one would think of."""

import csv
import io
import json
import pickle
import re
from datetime import datetime
from urllib.parse import quote, unquote_to_bytes

import ada_url
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import BASE

from sitemapkit import SourceError
from sitemapkit.core import urltext
from sitemapkit.rules import dates
from sitemapkit.rules.scope import Scope
from sitemapkit.rules.screen import Screen
from sitemapkit.sections.matching import Matcher
from sitemapkit.sections.selectors import Match
from sitemapkit.tables import delimited, jsonl, lines
from sitemapkit.tables.chunk import Reading


def made_of(*pieces, most=12):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def loaded(read, data, monkeypatch, block):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block)
    stream = io.BytesIO(data)
    chunks = read(stream.read(block), stream, "rows", Reading())
    return [row for chunk in chunks for row in chunk.load().iter_rows(named=True)]


@given(
    made_of(*'ax(,,""\n ', '""', '"a"', "\r\n", ',"', '",', '"\n', "я", most=30),
    st.integers(1, 40),
    st.integers(0, 9),
)
def test_any_quoting_reads_as_in_the_csv_module(monkeypatch, text, block, tail):
    monkeypatch.setattr(lines, "BLOCK_BYTES", block)
    monkeypatch.setattr(delimited, "_TAIL", tail)
    width = text.count(",") + 2
    shape = delimited.Shape(",", width, {"loc": 0} | {str(n): n for n in range(1, width)})

    def ours():
        def cut(data):
            return delimited._after_last_row(shape, data)

        for data, line in lines.line_blocks(b"", io.BytesIO(text.encode()), 1, "rows", cut):
            rows = delimited.parse_block(data, line, shape, "rows")
            for start, *cells in rows.select("line", *shape.columns).iter_rows():
                yield start, [(cell or "").strip() for cell in cells]

    def theirs():
        reader = csv.reader(io.StringIO(text, newline="\n"), skipinitialspace=True, strict=True)
        start = 1
        for row in reader:
            if "".join(row).strip():
                yield start, [cell.strip() for cell in row] + [""] * (width - len(row))
            start = reader.line_num + 1

    try:
        expected = list(theirs())
    except csv.Error:
        with pytest.raises(SourceError, match="quote"):
            list(ours())
    else:
        assert list(ours()) == expected


TEXT = made_of(*'a"\\/[]{},: \n\tя😀\u2028\0', "NaN", '"url":', "\\u", most=6)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(st.tuples(TEXT, VALUES), min_size=1, max_size=5), st.booleans(), st.booleans())
def test_json_reads_as_in_the_json_module(monkeypatch, rows, is_ascii, is_array):
    rows = [{"more": more, "loc": f"/{text}"} for text, more in rows]
    texts = [json.dumps(row, ensure_ascii=is_ascii) for row in rows]
    data = f"[{','.join(texts)}]" if is_array else "\n".join(texts)
    read = jsonl.read_array if is_array else jsonl.read_jsonl
    found = loaded(read, data.encode(), monkeypatch, 50)
    assert [row["loc"] for row in found] == [row["loc"] for row in rows]


@given(st.lists(st.none() | st.text(st.characters(codec="utf-8", exclude_characters="%"))))
@example(["\n", None, "\0я\r\n", ""])
def test_encoding_is_that_of_the_standard_library(texts):
    expected = [text and quote(text, safe="-._~!$&'()*+,;=:@/?") for text in texts]
    assert urltext.encode(pl.Series(texts, dtype=pl.String)).to_list() == expected


STARTS = (BASE, BASE, BASE[:-1], "/", "//example.com", "HTTPS://Example.com:443", "./", "../", "a/")
URL_PIECES = (*"//..?#%@:a я\\[|^\t\u00a0\u3000'&中", "%2e", "%2F", "%D1%8F", "%d1", "/../", "/./")


@example([BASE[:-1] + "\\a", BASE[:-1] + " /a"])
@given(st.lists(st.tuples(st.sampled_from(STARTS), made_of(*URL_PIECES, most=7)).map("".join)))
def test_a_url_that_is_kept_leads_where_a_browser_would_go(urls):
    rows = pl.DataFrame({"loc": urls}, {"loc": pl.String}).with_row_index("line")
    kept = Screen(Scope.of(BASE))(rows, "rows").entries
    for line, url in kept.select("line", "loc").iter_rows():
        assert re.fullmatch(rf"{BASE}(?:[{urltext.SAFE}]|%[0-9A-Fa-f]{{2}})*", url)
        # RFC 3986 has a backslash as data, where a browser sees a slash.
        wanted = ada_url.join_url(BASE, urls[line].strip().replace("\\", "%5C")).partition("#")[0]
        assert unquote_to_bytes(ada_url.normalize_url(url)) == unquote_to_bytes(wanted)
    assert urltext.repair(kept["loc"], BASE).to_list() == kept["loc"].to_list()


DATE_PIECES = ("2026", "02", "29", "1", "13", "0000", "99999", "1700000000", "45000", "24:00")
DATE_PIECES += (*"-./ T:Z+,٣", "10:30", "мая", "Feb", "PM", " MSK", "+03", "2026-03-29", "02:30:00")


@given(st.lists(made_of(*DATE_PIECES, most=7)), st.sampled_from([None, "+03:00", "Europe/Berlin"]))
def test_a_date_is_valid_or_dropped(texts, timezone):
    for date in dates.repair(pl.Series(texts, dtype=pl.String), timezone).drop_nulls():
        assert len(date) == len("2026-03-09") or datetime.fromisoformat(date).tzinfo


REGEXES = ("^/a", "b$", r"\A/b/", "a|^/1", r"^/(?P<id>\d+)", r"(?P<id>[\w-]{3})", "[^/]/$", r"\b1")
REGEXES += ("^?a1", r"\s", "^$", "(?i)B/A", r"\\w")


@given(
    st.lists(st.lists(st.sampled_from(REGEXES), min_size=1, max_size=2), min_size=1, max_size=20),
    st.lists(made_of(*"ab1/-", most=5).map("/".__add__), min_size=1),
)
def test_the_first_rule_that_fits_is_found(rules, paths):
    def fits(regex, path):
        return re.search(regex.replace("^?", ""), path)

    expected = [
        next((n for n, rule in enumerate(rules) if any(fits(x, path) for x in rule)), None)
        for path in paths
    ]
    matcher = pickle.loads(pickle.dumps(Matcher([Match(regex=rule) for rule in rules])))
    assert matcher.first(pl.Series([BASE[:-1] + path for path in paths])).to_list() == expected
