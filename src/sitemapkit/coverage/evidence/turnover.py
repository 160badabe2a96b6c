"""How much of a section's list has been replaced since a count that names no URLs."""

import contextlib
import datetime
from collections.abc import Mapping

from sitemapkit.core.errors import SourceError
from sitemapkit.coverage.evidence.base import Context

_RECORD = "counted list"
_KEYS_KEPT = 400


def kept_since(context: Context, counted_on: Mapping[str, datetime.date]) -> dict[str, float]:
    """Estimate the part of each section's URLs that were listed when its count was first used.

    The first report on a count saves the section's smallest keys, which are a random sample.
    """
    survey, store = context.survey, context.store
    saved = {name: value for _, name, _, value in store.records(_RECORD, survey.home)}
    kept = dict.fromkeys(counted_on, 1.0)
    for name, keys in survey.population.fronts(0, dict.fromkeys(counted_on, _KEYS_KEPT)).items():
        day = str(counted_on[name])
        if name in saved and saved[name]["day"] == day:
            kept[name] = _part_in(keys, saved[name]["keys"])
        elif survey.tree.complete:
            with contextlib.suppress(SourceError):  # a report may be made from a read-only store
                store.put_record(
                    survey.home, _RECORD, name, context.now, {"day": day, "keys": keys}
                )
    return kept


def _part_in(today: list[int], then: list[int]) -> float:
    # The earlier sample says nothing beyond its last key, unless it is the whole list.
    known = [key for key in today if len(then) < _KEYS_KEPT or key <= then[-1]]
    return len(set(then).intersection(known)) / len(known) if known else 0
