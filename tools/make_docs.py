"""Write the manual's references from the code. `make docs` runs it.

Their prose is in the templates under tools/reference.
"""

import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import click
import jinja2

import sitemapkit
import sitemapkit.spark
from sitemapkit.check.explaining import rules_page
from sitemapkit.cli.main import main

ROOT = Path(__file__).parents[1]
TEMPLATES = ROOT / "tools" / "reference"
PUBLIC = {"": sitemapkit, "spark.": sitemapkit.spark}
SHARED_FROM = 4  # an option that so many commands have is described once
KINDS = {"boolean": "true or false", "integer": "a whole number", "float": "a number"}


@dataclass(frozen=True)
class Option:
    flag: str
    usage: str
    help: str


@dataclass(frozen=True)
class Definition:
    """A function, a class or a type's name in the public interface."""

    name: str
    kind: str
    code: str
    doc: str


def commands() -> dict[str, click.Context]:
    root = click.Context(main, info_name="sitemapkit")
    return {
        name: click.Context(main.get_command(root, name), root, name)
        for name in main.list_commands(root)
    }


def options(ctx: click.Context) -> list[Option]:
    records = ((each, each.get_help_record(ctx)) for each in ctx.command.params)
    return [
        Option(each.opts[0], *record)
        for each, record in records
        if record and isinstance(each, click.Option)
    ]


def shared_options() -> list[Option]:
    listed = [option for ctx in commands().values() for option in options(ctx)]
    return [each for each in dict.fromkeys(listed) if listed.count(each) >= SHARED_FROM]


def config_keys() -> list[tuple[str, str, list[str]]]:
    """Return each key with the kind of its value and the commands that read it."""
    readers = defaultdict(list)
    for name, ctx in commands().items():
        if any(each.name == "config" for each in ctx.command.params):
            for each in (each for each in ctx.command.params if each.expose_value):
                key = each.opts[0].removeprefix("--").replace("_", "-")
                readers[key, _value_kind(each)].append(name)
    return [(*key, names) for key, names in sorted(readers.items())]


def _value_kind(option: click.Parameter) -> str:
    if isinstance(option.type, click.Choice):
        kind = ", ".join(f"`{choice}`" for choice in option.type.choices)
    elif isinstance(option.type, click.Path):
        kind = "a path"
    else:
        kind = KINDS.get(option.type.name.split()[0], "text")
    return f"{kind}, or a list" if option.multiple or option.nargs == -1 else kind


@cache
def definitions() -> list[Definition]:
    """Return the exports, then every type of ours that they mention."""
    exports = [
        (inspect.unwrap(getattr(package, name)).__module__, prefix, name)
        for prefix, package in PUBLIC.items()
        for name in sorted(package.__all__)
    ]
    found: dict[ast.stmt, Definition] = {}
    for module, prefix, name in exports:  # the list grows as it is read
        module, node = _resolved(module, name)
        if node is None or node in found:
            continue
        mentioned = _spread_options(node, module) if isinstance(node, ast.FunctionDef) else []
        code = "\n".join(_outline(node, module))
        kind = {ast.FunctionDef: "function", ast.ClassDef: "class"}.get(type(node), "alias")
        doc = "" if kind == "alias" else ast.get_docstring(node) or ""
        found[node] = Definition(prefix + name, kind, code, doc)
        names = (each.id for each in ast.walk(ast.parse(code)) if isinstance(each, ast.Name))
        words = [word for word in names if re.match("[A-Z][a-z]", word)]
        exports += [(home, "", word) for word in words for home in (module, *mentioned)]
    return list(found.values())


def _spread_options(node: ast.FunctionDef, module: str) -> list[str]:
    """Give a function under `signature_of` its real parameters. Return their types' modules."""
    if not any(ast.unparse(each).startswith("signature_of(") for each in node.decorator_list):
        return []
    options = pkgutil.resolve_name(f"{module}:{ast.unparse(node.decorator_list.pop().args[0])}")
    classes = options.__mro__[:-1]
    fields = {
        each.target.id: each
        for kind in classes
        for each in ast.parse(inspect.getsource(kind)).body[0].body
        if isinstance(each, ast.AnnAssign)
    }
    parts = []
    for name, parameter in inspect.signature(options).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = parameter.default
        shown = default.__name__ if callable(default) else repr(default)
        ending = f" = {shown}" if fields[name].value else ""
        parts.append(f"{name}: {ast.unparse(fields[name].annotation)}{ending}")
    node.args = ast.parse(f"def f({', '.join(parts)}): ...").body[0].args
    return [kind.__module__ for kind in classes]


@cache
def _statements(module: str) -> list[ast.stmt]:
    return ast.parse(inspect.getsource(importlib.import_module(module))).body


def _resolved(module: str, name: str) -> tuple[str, ast.stmt | None]:
    """Follow a name through our imports to the statement that defines it."""
    for node in reversed(_statements(module)):  # a function comes after its overloads
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sitemapkit."):
            if name in (alias.name for alias in node.names):
                return _resolved(node.module, name)
        elif getattr(node, "name", None) == name or (
            isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name
        ):
            return module, node
    return module, None


def _outline(node: ast.stmt, module: str) -> Iterator[str]:
    """Yield a definition's lines without its bodies and private parts."""
    if isinstance(node, ast.FunctionDef):
        yield from _signature(node, module)
    elif isinstance(node, ast.ClassDef):
        bases = f"({', '.join(map(ast.unparse, node.bases))})" if node.bases else ""
        lines = []
        for each in node.body[1:]:
            if isinstance(each, ast.AnnAssign):
                lines.append(ast.unparse(each).partition(" = field(")[0])
            elif isinstance(each, ast.Expr):  # the docstring of the field above
                lines.insert(-1, f"# {each.value.value}")
            elif isinstance(each, ast.FunctionDef) and _is_for_callers(each):
                summary = (ast.get_docstring(each) or "").partition("\n")[0]
                lines += [f"# {summary}"] if summary else []
                lines += _signature(each, module)
        yield f"class {node.name}{bases}:{'' if lines else ' ...'}"
        yield from (f"    {line}" for line in lines)
    else:
        yield ast.unparse(node)


def _is_for_callers(method: ast.FunctionDef) -> bool:
    return method.name in ("__init__", "__iter__") or not method.name.startswith("_")


def _signature(node: ast.FunctionDef, module: str) -> Iterator[str]:
    def parameter(name: ast.arg, default: ast.expr | None) -> str:
        if default is None:
            return ast.unparse(name)
        text = ast.unparse(default)
        if re.fullmatch(r"[\w.]*[A-Z]{2}", text):  # a constant says less than its value
            text = repr(pkgutil.resolve_name(f"{module}:{text}"))
        return f"{ast.unparse(name)} = {text}"

    given = node.args
    defaults = [None] * (len(given.args) - len(given.defaults)) + given.defaults
    parts = [*map(parameter, given.args, defaults)]
    if given.vararg or given.kwonlyargs:
        parts.append(f"*{ast.unparse(given.vararg) if given.vararg else ''}")
    parts += map(parameter, given.kwonlyargs, given.kw_defaults)
    parts += [f"**{ast.unparse(given.kwarg)}"] if given.kwarg else []
    yield from (f"@{ast.unparse(each)}" for each in node.decorator_list)
    yield f"def {node.name}({', '.join(parts)}) -> {ast.unparse(node.returns)}: ..."


def constant(name: str) -> Any:
    """Return the value of a name such as `core.protocol.MAX_URLS`."""
    return pkgutil.resolve_name("sitemapkit.{}:{}".format(*name.rsplit(".", 1)))


def in_bytes(amount: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if amount >> shift << shift == amount:
            return f"{amount >> shift:,} {unit}"
    return f"{amount:,} bytes"


def prose(text: str) -> str:
    """Turn a line of help into Markdown, fit for a table's cell."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.split()))
    parts[::2] = (re.sub(r"(?<!\w)--\w[\w-]*", r"`\g<0>`", each) for each in parts[::2])
    parts[::2] = (re.sub(r"[*<$]", r"\\\g<0>", each) for each in parts[::2])
    return "".join(parts).replace("|", r"\|")


def formatted(text: str) -> str:
    """Lay out a page's Python blocks as the linter wants them."""
    ruff = [sys.executable, "-m", "ruff", "format", "--stdin-filename", "page.md"]
    return subprocess.check_output(ruff, input=text, encoding="utf-8", cwd=ROOT)


def pages() -> dict[Path, str]:
    """Return the text of each generated page."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": prose, "in_bytes": in_bytes, "cleandoc": inspect.cleandoc}
    environment.globals |= {
        "commands": commands(),
        "options": options,
        "shared": shared_options(),
        "config_keys": config_keys,
        "definitions": definitions,
        "constant": constant,
        "number": lambda name: f"{constant(name):,.0f}",
        "size": lambda name: in_bytes(constant(name)),
    }
    written = {ROOT / "docs" / "reference" / "rules.md": rules_page()}
    for name in environment.list_templates():
        notice = f"<!-- `make docs` writes this from the code and tools/reference/{name}. -->"
        page = ROOT / "docs" / "reference" / name.removesuffix(".jinja")
        written[page] = formatted(f"{notice}\n\n{environment.get_template(name).render()}")
    return {page: f"{text.rstrip()}\n" for page, text in written.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8", newline="\n")
