"""What is reported about bad data. Importing this loads no engine."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "advice"]


@dataclass(frozen=True)
class Rule:
    """One kind of fault. Its id is permanent. A finding names up to `shown` places."""

    id: str
    severity: Severity
    message: str
    advice: str
    shown: int = 5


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
