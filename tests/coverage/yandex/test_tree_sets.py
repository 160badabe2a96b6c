"""`submit` and `status` for a tree on each host."""

import json

import pytest
from support import write

import sitemapkit
from sitemapkit.demo.yandex import host_entry

HOSTS = ("a.example.com", "b.example.com", "example.de")
SET = ("public/{host}", "--base-url", "https://{host}/", "--credentials", "key.json")


@pytest.fixture(autouse=True)
def trees():
    for host in HOSTS:
        sitemapkit.build([f"https://{host}/tea"], base_url=f"https://{host}/", out=f"public/{host}")


def test_each_tree_goes_to_its_own_property_and_a_failure_stops_no_other(cli, google):
    google.sites = {"https://b.example.com/": "siteOwner", "sc-domain:example.de": "siteOwner"}
    done = cli("submit", *SET, "--format", "json")
    first, *rest = json.loads(done.stdout)["hosts"]
    assert (done.exit_code, first["error"]["kind"]) == (1, "access")
    assert [each["result"]["site"] for each in rest] == list(google.sites)
    assert list(google.submitted) == [f"https://{host}/sitemap.xml" for host in HOSTS[1:]]
    assert "Error: a.example.com:" in done.stderr


def test_patterns_pick_hosts_and_a_broken_tree_is_reported(cli, google, yandex):
    yandex.hosts = [host_entry(f"https://{host}/") for host in HOSTS]
    assert cli("submit", *SET, "--engine", "yandex", "--host", "*.example.com").exit_code == 0
    assert list(yandex.submitted) == [f"https://{host}/sitemap.xml" for host in HOSTS[:2]]
    write("public/a.example.com/sitemap.xml", "not a sitemap")
    found = sitemapkit.status("public/{host}", engine="yandex")
    assert [each.result and each.result.top.state for each in found.hosts] == [
        None,
        "pending",
        "not submitted",
    ]
    assert not found.ok


def test_it_is_an_error_if_every_host_fails(cli, google):
    google.sites = {}
    done = cli("status", *SET, "--format", "json")
    assert (done.exit_code, json.loads(done.stdout)["error"]["kind"]) == (2, "access")


def test_one_base_url_cannot_serve_a_set():
    with pytest.raises(sitemapkit.ConfigError, match="both"):
        sitemapkit.submit("public/{host}", base_url="https://example.de/", dry_run=True)
