"""What is reported about bad data. Importing this loads no engine."""

from dataclasses import dataclass, field
from typing import Literal, get_args

Severity = Literal["error", "warning", "advice"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


@dataclass(frozen=True)
class Rule:
    """One kind of fault. Its id is permanent. A finding names up to `shown` places.

    `in_check` is the severity in `check`, for a fault that other commands can read past.
    `bad` and `good` are examples; see `core.examples`. `needs` is the option that turns it on.
    Subclasses compare as this class does, so that a copy from another process is the same rule.
    """

    id: str
    severity: Severity
    message: str
    advice: str
    shown: int = 5
    in_check: Severity | None = field(default=None, kw_only=True)
    needs: str = field(default="", kw_only=True)
    bad: object = field(default=None, kw_only=True, compare=False)
    good: object = field(default=None, kw_only=True, compare=False)


@dataclass(frozen=True)
class Example:
    """One place where a rule was broken. `line` is the row in a source that has no lines."""

    file: str
    line: int | None
    value: str


@dataclass(frozen=True)
class Finding:
    """Every breach of one rule: how many there are, and the first few."""

    rule: str
    severity: Severity
    count: int
    message: str
    advice: str
    examples: tuple[Example, ...]
