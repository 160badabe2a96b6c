import polars as pl
import pytest

from sitemapkit.sections.languages import languages


@pytest.mark.parametrize(
    ("url", "base", "expected"),
    [
        ("https://example.com/ua/tea", None, "ua"),
        ("https://example.com/kz/tea", "https://example.com/", "kz"),
        ("https://example.com/pt_BR/tea", None, "pt-br"),
        ("https://example.com/de?page=2", None, "de"),
        ("https://example.com/shop/az/tea", "https://example.com/shop/", "az"),
        ("https://example.com/my/account", None, None),
        ("https://example.com/", None, None),
        ("https://de.example.com/tee", "https://example.com/", "de"),
        ("https://de.example.com/fr/the", None, "fr"),
        ("https://de.example.com/tee", "https://de.example.com/", None),
        ("https://de.com/tee", None, None),
    ],
)
def test_a_urls_language(url, base, expected):
    assert languages(pl.Series([url, url]), base).to_list() == [expected] * 2
