"""`sitemapkit explain`."""

import textwrap

import click

import sitemapkit
from sitemapkit.check.results import Explanation
from sitemapkit.cli import options, show
from sitemapkit.core.examples import NOTATION


@click.command("explain")
@click.argument("rule", nargs=-1)
@options.formats("text", "json", "markdown")
def command(rule: tuple[str, ...], style: str) -> None:
    """Say what a rule means and how to fix it.

    RULE is the id in a finding's brackets, or a message of Search Console's Sitemaps report,
    such as "Invalid date". Without one, every rule of `check` is listed.
    """
    from sitemapkit.check.explaining import rules_page

    if style == "markdown":
        if rule:
            raise click.UsageError("--format markdown gives the page of all rules. Leave out RULE.")
        show.data(rules_page().rstrip())
        return
    found = sitemapkit.explain(" ".join(rule) or None)
    if style == "json":
        show.as_json({"rules": found})
    elif rule:
        notes = [textwrap.fill(NOTATION, 100)] if any(each.bad for each in found) else []
        show.data("\n\n".join([*map(_in_full, found), *notes]))
    else:
        rows = ((each.rule, each.severity, each.message) for each in found)
        show.table(["Rule", "Severity", "Meaning"], rows, left=(0, 1, 2))


def _in_full(rule: Explanation) -> str:
    needs = f", with {rule.needs}" if rule.needs else ""
    lines = [f"{rule.rule} ({rule.severity}{needs})", f"{rule.message}.", f"To do: {rule.advice}"]
    if rule.console:
        lines.append(f"Search Console: {' / '.join(rule.console)}")
    for title, example in (("Bad", rule.bad), ("Good", rule.good)):
        lines += [f"\n{title}:", textwrap.indent(example, "  ")] if example else []
    return "\n".join(lines)
