"""Imports point one way, as docs/architecture.md draws them."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "sitemapkit"
# The coverage report shows the findings of `check`, and the demo stands in for the engines.
BETWEEN_FEATURES = {("coverage", "check"), ("demo", "coverage")}


def levels():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    return {name: int(level) for level, name in re.findall(r"(?m)^\| (\d) \| `(\w+)", page)}


def imported(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1] for name in names if name.startswith("sitemapkit."))


def test_a_folder_imports_only_from_lower_levels():
    level = levels()
    owners = {
        path: path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for path in PACKAGE.rglob("*.py")
    }
    owners = {path: owner for path, owner in owners.items() if not owner.startswith("__")}
    assert set(level) == set(owners.values())
    upward = {
        (path.relative_to(PACKAGE).as_posix(), other)
        for path, owner in owners.items()
        for other in imported(path)
        if other in level and other != owner and level[other] >= level[owner]
        if (owner, other) not in BETWEEN_FEATURES
    }
    assert upward == set()
