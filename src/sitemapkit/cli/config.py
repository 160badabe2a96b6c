"""sitemapkit.toml. Its keys are the commands' own options, so a new option needs nothing here."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from sitemapkit.core.errors import ConfigError
from sitemapkit.sections.selectors import Match, Section, parse_selectors

DEFAULT_FILE = Path("sitemapkit.toml")
RULE_KEYS: dict[str, type[Match]] = {"sections": Section, "exclude": Match}
FORMAT = "sitemapkit.format"
"""Where the context keeps the config's `format`, for reporting a failure."""
# Each command means something else by these.
_COMMAND_KEYS = ("output", "engine")


class Place(click.Path):
    """A path or a URL. In the config, a relative path starts at the config's folder."""

    def __init__(self) -> None:
        super().__init__(allow_dash=True, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Refuse empty text, as from an unset variable: it would stand for the working folder."""
        if value == "":
            self.fail("it is empty. Give a path; the working folder is a dot.", param, ctx)
        return super().convert(value, param, ctx)


def rules(key: str) -> list[Any]:
    """Return the config's `sections` or `exclude` rules for the running command."""
    found: list[Any] = click.get_current_context().meta.get(key, [])
    return found


def load(ctx: click.Context, _: click.Parameter, given: Path | None) -> None:
    """Make the config's values the defaults of the running command."""
    if ctx.resilient_parsing or (given is None and not DEFAULT_FILE.exists()):
        return
    path = given or DEFAULT_FILE
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read {path} as UTF-8 TOML: {error}") from error

    mistakes = []
    for key, kind in RULE_KEYS.items():
        listed = document.pop(key, [])
        try:
            if not isinstance(listed, list):
                raise ConfigError(f"{key}: start each rule with a line [[{key}]]")
            ctx.meta[key] = parse_selectors(kind, key, listed, queries=True)
        except ConfigError as error:
            mistakes += str(error).splitlines()
    mistakes += _unknown_keys(ctx, document)

    ctx.default_map = {}
    options = _options(ctx.command)
    own = document.get(ctx.info_name or "")
    shared = {"tree": document["out"]} if "out" in document else {}
    shared |= {key: value for key, value in document.items() if not isinstance(value, dict)}
    for scope, table in (("", shared), (f"{ctx.info_name}.", own if isinstance(own, dict) else {})):
        for key, value in table.items():
            if key == "format":
                ctx.meta[FORMAT] = value
            is_misplaced = not scope and key in _COMMAND_KEYS
            if (option := options.get(key.replace("_", "-"))) and not is_misplaced:
                try:
                    ctx.default_map[option.name] = _convert(ctx, option, key, value, path.parent)
                except click.BadParameter as error:
                    mistakes.append(f"{scope}{key}: {error.message}")
    if mistakes:
        raise ConfigError("\n  ".join([f"Mistakes in {path}:", *mistakes]))


def absence(ctx: click.Context | None) -> str:
    """Say that a command found no config, as happens when cron starts it in another folder."""
    if (
        not ctx
        or ctx.default_map is not None
        or "config" not in {p.name for p in ctx.command.params}
    ):
        return ""
    return f"Give it, or name a file with --config: {Path.cwd()} has no {DEFAULT_FILE}."


def _options(command: click.Command) -> dict[str, click.Parameter]:
    return {
        spelling.removeprefix("--").replace("_", "-"): option
        for option in command.params
        for spelling in (*option.opts, *option.secondary_opts)
        if option.expose_value
    }


def _unknown_keys(ctx: click.Context, document: Mapping[str, Any]) -> Iterator[str]:
    group = ctx.find_root().command
    assert isinstance(group, click.Group)
    commands = {name: group.get_command(ctx, name) for name in sorted(group.list_commands(ctx))}
    known = {name: list(_options(command)) for name, command in commands.items() if command}
    anywhere = [key for keys in known.values() for key in keys]

    def unknown(scope: str, key: str, choices: list[str]) -> str:
        near = difflib.get_close_matches(key, choices, n=1)
        return f"{scope}{key}: unknown key" + (f"; did you mean {near[0]}?" if near else "")

    for key, value in document.items():
        if isinstance(value, dict) and key in known:
            for inner in value:
                if inner.replace("_", "-") not in known[key]:
                    yield unknown(f"{key}.", inner, known[key])
        elif any(isinstance(item, dict) for item in (value if type(value) is list else [value])):
            yield unknown("", key, [*RULE_KEYS, *known])
        elif key in _COMMAND_KEYS:
            tables = " or ".join(f"[{name}]" for name, keys in known.items() if key in keys)
            yield f"{key}: each command needs its own, so put it under {tables}"
        elif key.replace("_", "-") not in anywhere:
            yield unknown("", key, anywhere)


def _convert(ctx: click.Context, option: click.Parameter, key: str, value: Any, home: Path) -> Any:
    takes_many = option.multiple or option.nargs == -1
    if isinstance(value, list) and not takes_many:
        raise click.BadParameter("expected one value, not a list")
    is_flag = isinstance(option.type, click.types.BoolParamType)
    converted = []
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, bool) != is_flag:
            expected = "true or false" if is_flag else "text or a number"
            raise click.BadParameter(f"expected {expected}, not {item!r}")
        text = str(item)
        if isinstance(option.type, click.Path) and text not in ("", "-") and "://" not in text:
            text = str(home / Path(text).expanduser())
        checked = option.type.convert(text, option, ctx)
        negated = f"--{key.replace('_', '-')}" in option.secondary_opts
        converted.append(not checked if negated else checked)
    return converted if takes_many else converted[0]
