import pytest
from support import write

import sitemapkit
from sitemapkit.core.host_sets import fill, hosts_of


def test_the_hosts_of_a_set_are_found_on_the_disk_and_picked_by_pattern():
    for host in ("example.de", "baku.example.az", "example.az", "xn--e1afmkfd.xn--p1ai"):
        write(f"w[1]/{host}/maps/sitemap.xml", "")
    write("w[1]/assets/maps/logo.png", "")
    tree = "./w[1]/{host}/maps/"
    assert len(hosts_of(tree)) == len(hosts_of(f"{tree}sitemap.xml")) == 4
    assert hosts_of(tree, "*.Example.az") == ["baku.example.az"]
    assert hosts_of(tree, ["ПРИМЕР.рф", "gone.example"]) == [
        "gone.example",
        "xn--e1afmkfd.xn--p1ai",
    ]
    with pytest.raises(sitemapkit.SourceError, match="No host"):
        hosts_of("elsewhere/{host}")


@pytest.mark.parametrize("given", [[], ["*.example.de"], ["https://example.de/"], ["*"], [""]])
def test_live_hosts_must_each_be_named(given):
    assert hosts_of("https://{host}/", ["example.de"]) == ["example.de"]
    with pytest.raises(sitemapkit.ConfigError, match="--host"):
        hosts_of("https://{host}/", given)


@pytest.mark.parametrize("host", ["..", ".", "", "a/b", "a\\b", ".sitemapkit-stage", "a\n"])
def test_a_hosts_name_cannot_lead_out_of_its_folder(host):
    with pytest.raises(sitemapkit.SourceError):
        fill("www/{host}", host)
