"""Describes a rule, for `explain` and for the page of rules."""

import json
import re
from collections.abc import Iterator

import polars as pl

from sitemapkit.check import catalogue, search_console
from sitemapkit.check.results import Explanation
from sitemapkit.core import examples, urltext
from sitemapkit.core.findings import Group, Rule
from sitemapkit.rules import dates, fields
from sitemapkit.rules.entries import EXAMPLE_BASE_URL, EntryRule
from sitemapkit.rules.items import ItemRule

_ITEMS_SHOWN = 3
_REPEATED = re.compile(r"(.{1,6}?)\1{19,}")


def explanation(rule: Rule) -> Explanation:
    """Describe a rule."""
    bad, good = map(_shortened, example_pair(rule))
    return Explanation(
        rule=rule.id,
        severity=catalogue.severity(rule),
        message=rule.message,
        advice=rule.advice,
        console=search_console.messages_for(rule),
        needs=f"--engine {rule.engine} {rule.needs}".strip() if rule.engine else rule.needs,
        bad=bad,
        good=good,
    )


def example_pair(rule: Rule) -> tuple[str, str]:
    """Return the bad and the good example as text."""
    if isinstance(rule, ItemRule):
        return _as_column(rule.column, rule.bad), _as_column(rule.column, rule.good)
    if isinstance(rule, EntryRule):
        # Such a rule's good value is one that `build` can repair; a sitemap holds the result.
        return _as_entry(rule.column, rule.bad), _as_entry(rule.column, _repaired(rule))
    return str(rule.bad or ""), str(rule.good or "")


def _repaired(rule: EntryRule) -> str:
    given = pl.Series([rule.good])
    if rule.column == "loc":
        return str(urltext.repair(given, EXAMPLE_BASE_URL).item())
    repairs = {"changefreq": fields.repair_changefreq, "priority": fields.repair_priority}
    return str(repairs.get(rule.column, dates.repair)(given).item())


def _as_entry(column: str, value: str) -> str:
    if column == "loc":
        return f"<url><loc>{value}</loc></url>"
    return examples.page("tea", f"<{column}>{value}</{column}>")


def _as_column(column: str, value: object) -> str:
    def brief(item: object) -> object:
        if isinstance(item, dict):
            return {key: brief(each) for key, each in item.items() if each is not None}
        if isinstance(item, list) and len(item) > _ITEMS_SHOWN:
            return [item[0], f"… {len(item):,} in all"]
        return [brief(each) for each in item] if isinstance(item, list) else item

    return f"{column}: {json.dumps(brief(value), ensure_ascii=False)}"


def _shortened(text: str) -> str:
    return _REPEATED.sub(lambda run: f"({run[1]} × {len(run[0]) // len(run[1]):,})", text)


def rules_page() -> str:
    """Return the page of rules."""
    return "\n".join(_page_lines())


def _page_lines() -> Iterator[str]:
    yield "# Rules\n"
    yield "<!-- `make docs` writes this from the code. -->\n"
    yield "Every rule of [`check`](../check.md). `sitemapkit explain RULE` prints one of them.\n"
    yield f"{examples.NOTATION} Images, alternates, videos and news may be shown as JSON.\n"
    yield "## Search Console's messages\n"
    yield "| Message | Rules |\n|---|---|"
    for message, rules in search_console.MESSAGES.items():
        if isinstance(rules, str):
            yield f"| {_prose(message)} | None. {rules} |"
        else:
            yield f"| {_prose(message)} | {', '.join(f'[{r.id}](#{r.id})' for r in rules)} |"
    yield ""
    for group in Group:
        yield f"## {group.value}\n"
        members = (rule for rule in catalogue.check_rules().values() if rule.group is group)
        for each in map(explanation, members):
            needs = f", with `{each.needs}`" if each.needs else ""
            yield f"### {each.rule}\n"
            words = _prose(f"{each.message}. {each.advice}")
            yield f"**{each.severity.title()}**{needs}. {words}\n"
            yield f"Bad:\n```\n{each.bad}\n```\nGood:\n```\n{each.good}\n```\n"


def _prose(text: str) -> str:
    return text.replace("<", r"\<").replace("*", r"\*")
