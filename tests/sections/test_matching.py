"""Many rules at once pick what each would pick alone."""

import fnmatch
import random
import re

import polars as pl
import pytest

from sitemapkit.sections.matching import Matcher
from sitemapkit.sections.selectors import Match

FITS = {
    "prefix": lambda path, prefix: path.startswith(prefix),
    "glob": fnmatch.fnmatchcase,
    "regex": lambda path, regex: re.search(regex, path),
}
FORMS = [
    *(("glob", form) for form in ("*{}*", "*{}", "/{}*", "*{}*{}", "/{}**{}*", "/{}")),
    *(("regex", form) for form in ("{}", "^/{}", "{}?{}$", "^/{}|{}$", "{}+{}", "{}{{2}}")),
    ("prefix", "/{}"),
]


def assert_first_rule_wins(patterns, paths):
    matcher = Matcher([Match(**{kind: pattern}) for kind, pattern in patterns])
    found = matcher.first("https://example.com" + pl.Series(paths)).to_list()
    assert found == [
        next((n for n, (kind, pattern) in enumerate(patterns) if FITS[kind](path, pattern)), None)
        for path in paths
    ]
    return found


@pytest.mark.parametrize(("count", "letters"), [(1, 1), (7, 2), (40, 3), (1500, 5)])
def test_the_first_of_many_rules_wins(count, letters):
    rng = random.Random(count)

    def word(length):
        return "".join(rng.choices("abcd-", k=length))

    patterns = [
        (kind, form.format(word(letters), word(letters)))
        for kind, form in rng.choices(FORMS, k=count)
    ]
    paths = [f"/{word(rng.randint(1, 9))}" for _ in range(150)]
    assert len(set(assert_first_rule_wins(patterns, paths))) > min(count // 2, 10)


def test_rules_that_each_extend_the_last():
    paths = ["/" + "a" * n for n in range(300)]
    assert assert_first_rule_wins([("glob", path) for path in paths], paths) == list(range(300))
