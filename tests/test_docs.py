import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import BASE, homes, write

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(
        rf"(?s)```{language}[^\n]*\n(.*?)```", (ROOT / page).read_text(encoding="utf-8")
    )


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
def test_the_readmes_first_screen_works_as_written():
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    script = blocks("README.md", "sh")[1]
    done = subprocess.run(
        ["sh", "-ec", script], env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    assert (done.returncode, f"{BASE}%D1%87%D0%B0%D0%B9\n" in done.stdout) == (0, True), done.stderr
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert names["result"].written == 2


def test_the_python_page():
    names = {}
    exec(blocks("docs/guides/python.md", "python")[0], names)
    assert names["count"] == 1000


def test_the_config_page(cli):
    write("sitemapkit.toml", blocks("docs/reference/config.md", "toml")[0])
    write("urls.csv", "loc\n/товары/1\n/blog/tea-review\n/a?utm_source=x\n")
    assert cli("build").exit_code == 0
    assert sorted(homes("public").values()) == [
        "sitemap-products-1.xml.gz",
        "sitemap-reviews-1.xml.gz",
    ]


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_references_are_current():
    for page, text in runpy.run_path(str(ROOT / "tools/make_docs.py"))["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run: make docs"
