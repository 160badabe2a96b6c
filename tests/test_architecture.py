"""Imports point one way, as docs/architecture.md draws them."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "sitemapkit"


def levels():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    return {name: int(level) for level, name in re.findall(r"(?m)^\| (\d) \| `(\w+)` \|", page)}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("sitemapkit."))


def test_a_folder_imports_only_from_lower_levels():
    level = levels()
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert set(level) == folders
    upward = {
        (path.relative_to(PACKAGE).as_posix(), other)
        for folder in folders
        for path in (PACKAGE / folder).rglob("*.py")
        for other in imported(path)
        if other in folders and other != folder and level[other] >= level[folder]
    }
    assert upward == set()
