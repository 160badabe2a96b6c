"""Say what a rule means."""

import importlib
import pkgutil
import sys

from sitemapkit import api
from sitemapkit.check import catalogue, console
from sitemapkit.check.explaining import explanation
from sitemapkit.check.results import Explanation
from sitemapkit.core.errors import ConfigError
from sitemapkit.core.findings import Rule


def explain(rule: str | None = None) -> tuple[Explanation, ...]:
    """Explain a rule by its id, the rules behind a Search Console message, or all of `check`'s."""
    if rule is None:
        return tuple(map(explanation, catalogue.RULES.values()))
    name = rule.strip().strip("[]").lower().replace("-", "_")
    if name in catalogue.RULES:
        return (explanation(catalogue.RULES[name]),)
    if message := console.message_for(rule):
        rules = console.MESSAGES[message]
        if isinstance(rules, str):
            raise ConfigError(f"No rule stands for {message!r}. {rules}")
        return tuple(map(explanation, rules))
    known = _rules_of_every_command()
    if name not in known:
        raise catalogue.no_such_rule(rule, [*known, *console.MESSAGES])
    return (explanation(known[name]),)


def _rules_of_every_command() -> dict[str, Rule]:
    for found in pkgutil.iter_modules(api.__path__):
        importlib.import_module(f"{api.__name__}.{found.name}")
    ours = [module for name, module in list(sys.modules.items()) if name.startswith("sitemapkit.")]
    return {rule.id: rule for rule in catalogue.declared_in(*ours)}
