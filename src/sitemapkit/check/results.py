"""What `check` and `explain` return. Importing this loads no engine."""

from collections.abc import Mapping
from dataclasses import dataclass

from sitemapkit.core.findings import SEVERITIES, Finding, Severity


@dataclass(frozen=True)
class CheckFinding(Finding):
    """`sections` counts the breaches in each section; `console` is Search Console's wording."""

    sections: Mapping[str, int]
    console: tuple[str, ...]


@dataclass(frozen=True)
class CheckResult:
    """`ok` is false if a finding is as severe as `fail_on`; `complete`, if anything was unread."""

    tree: str
    ok: bool
    complete: bool
    files: int
    urls: int
    findings: tuple[CheckFinding, ...]
    unchecked: tuple[str, ...]
    """What could not be checked, and how to have it checked."""
    excluded: int = 0
    """How many of the `urls` were skipped because an `exclude` rule picks them."""

    @property
    def summary(self) -> str:
        """The result in one sentence."""
        counts = [sum(each.severity == level for each in self.findings) for level in SEVERITIES]
        nouns = ("error", "warning", "piece")
        found = [
            counted(count, noun) + " of advice" * (noun == "piece")
            for count, noun in zip(counts, nouns, strict=True)
            if count
        ]
        read = f"{counted(self.urls, 'URL')} in {counted(self.files, 'file')}"
        return f"Checked {read}: {', '.join(found) or 'no findings'}."


@dataclass(frozen=True)
class Explanation:
    """The description of one rule. `needs` is the option that turns it on, if any."""

    rule: str
    severity: Severity
    message: str
    advice: str
    console: tuple[str, ...]
    needs: str
    bad: str
    good: str


def counted(count: int, noun: str) -> str:
    """Return a count with its noun."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
