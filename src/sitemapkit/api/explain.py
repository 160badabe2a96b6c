"""Say what a rule means."""

from sitemapkit.check import catalogue, search_console
from sitemapkit.check.explaining import explanation
from sitemapkit.check.results import Explanation
from sitemapkit.core.errors import ConfigError


def explain(rule: str | None = None) -> tuple[Explanation, ...]:
    """Explain a rule by its id, the rules behind a Search Console message, or all of `check`'s."""
    known = catalogue.check_rules()
    if rule is None:
        return tuple(map(explanation, known.values()))
    name = catalogue.normal_id(rule)
    if name not in known:
        if message := search_console.message_for(rule):
            rules = search_console.MESSAGES[message]
            if isinstance(rules, str):
                raise ConfigError(f"There is no rule for {message!r}. {rules}")
            return tuple(map(explanation, rules))
        known = catalogue.all_rules()  # slower, since it imports every command
    if name not in known:
        raise catalogue.no_such_rule(rule, [*known, *search_console.MESSAGES])
    return (explanation(known[name]),)
