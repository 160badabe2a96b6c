"""The part of a day's calls that goes to a site's experiments."""

from collections.abc import Callable, Sequence

from sitemapkit.coverage.clock import DAY, day_of
from sitemapkit.coverage.evidence.base import Context
from sitemapkit.coverage.experiments.pairs import next_urls
from sitemapkit.coverage.experiments.stored import KIND, Experiment, of_tree
from sitemapkit.coverage.store import Observation

# With half of the calls, a gain of 5 points is missed too often. After four weeks the sample gets
# most of them back, so that an experiment that nobody stops does little harm.
EARLY_SHARE, LATE_SHARE = 0.8, 0.2
EARLY_DAYS = 28

Pair = Sequence[Observation]


def share_of_calls(experiment: Experiment, now: float) -> float:
    """Return the part of the budget that a running experiment gets if it is the only one."""
    return EARLY_SHARE if now < experiment.live + (EARLY_DAYS + 1) * DAY else LATE_SHARE


class WaitingPairs:
    """The pairs that the running experiments would have inspected today.

    Experiments take turns, and together they are given no more than one of them would get alone:
    `reserved` calls. `names` has the name for the label of each one's questions.
    """

    def __init__(self, context: Context, budget: int, can_ask: Callable[[str], bool]) -> None:
        self._can_ask = can_ask
        running = [each for each in of_tree(context) if each.state(context.now) == "running"]
        self.names = {each.id: each.name for each in running}
        ranked: list[tuple[float, Pair]] = []
        largest = 0.0
        for each in running:
            answers = each.answers(context.store)
            urls = next_urls(
                each.pairs(context.store, answers, fresh=budget),
                answers,
                live=each.live_day,
                today=day_of(context.now),
                calls=budget,
            )
            questions = [Observation(url, KIND, None, 0, label=each.id) for url in urls]
            share = share_of_calls(each, context.now)
            ranked += [(n / share, questions[n : n + 2]) for n in range(0, len(questions), 2)]
            largest = max(largest, share if questions else 0)
        self._pairs = [pair for _, pair in sorted(ranked, key=lambda each: each[0])]
        self.reserved = sum(map(self._cost, self.take(int(budget * largest))))

    def take(self, calls: int) -> list[Pair]:
        """Return as many pairs as these calls can answer."""
        taken = []
        for pair in self._pairs:
            calls -= self._cost(pair)
            if calls < 0:
                break
            taken.append(pair)
        return taken

    def _cost(self, pair: Pair) -> int:
        return sum(self._can_ask(question.url) for question in pair)
