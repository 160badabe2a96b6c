"""What is reported about bad data. Importing this loads no engine."""

from dataclasses import KW_ONLY, dataclass, field
from enum import Enum
from typing import Literal, get_args

Severity = Literal["error", "warning", "advice"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)


class Group(Enum):
    """The groups of `check`'s rules, in the order in which they are shown."""

    READING = "Reading a file"
    FILES = "Files and indexes"
    ELEMENTS = "Elements"
    URLS = "URLs"
    WASTE = "Wasteful and mistaken URLs"
    VALUES = "Dates, changefreq and priority"
    ROBOTS = "robots.txt"
    EXTENSIONS = "Images, hreflang, video and news"
    PAGES = "Pages"
    ENGINES = "Other engines"


@dataclass(frozen=True)
class Rule:
    """One kind of fault. Creating a rule, at the top level of any module, adds it to `RULES`.

    Subclasses compare as this class does, so that a copy from another process is the same rule.
    """

    id: str
    """Permanent, in lower case with underscores."""
    severity: Severity
    message: str
    advice: str
    shown: int = 5
    """How many places a finding names."""
    _: KW_ONLY
    group: Group | None = None
    """Set for the rules that `check` applies."""
    engine: str | None = None
    """Set if the rule is on only with this `--engine`."""
    needs: str = ""
    """Any other option that it needs."""
    in_check: Severity | None = None
    """The severity in `check`, for a fault that other commands can read past."""
    bad: object = field(default=None, compare=False)
    """An example; see `core.examples`."""
    good: object = field(default=None, compare=False)

    def __post_init__(self) -> None:
        RULES.append(self)


RULES: list[Rule] = []
"""The rules of every module that has been imported."""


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
