"""Experiments and dated notes, in words for the terminal."""

from typing import TYPE_CHECKING

from sitemapkit.cli import show

if TYPE_CHECKING:
    from sitemapkit.coverage.experiments.notes import DatedNote
    from sitemapkit.coverage.experiments.results import ExperimentResult, StartResult
    from sitemapkit.coverage.results import Point

_VERDICTS = {
    "worked": "the fix worked",
    "harmed": "the fix did harm",
    "undecided": "undecided",
}


def start_lines(result: "StartResult") -> list[str]:
    """Say what to do next, and what the quota can find."""
    lines = [
        f"Fix the {show.count(result.to_fix, 'URL')} in {result.output} on {result.live}, and "
        f"leave the other {result.urls - result.to_fix:,} as they are.",
        f"From then on, run `sitemapkit inspect` daily. With up to {result.daily_calls:,} calls a "
        f"day and {result.share:.0%} indexed now, the experiment is likely to find:",
    ]
    for each in result.forecasts:
        gain = f"a gain of {100 * (each.effect or 0):.1f} points or more"
        lines.append(f"  by {each.date}, {gain if each.effect else 'no gain of any size'}")
    if len({each.effect for each in result.forecasts}) == 1 and result.forecasts[0].effect:
        lines.append("The number of pages is the limit here, so more time would not help.")
    if result.overlaps:
        lines.append(
            f"Some of its URLs are also in {', '.join(result.overlaps)}. Each result stays valid "
            "if each fix goes to its own list and to no other page."
        )
    return lines


def experiment_lines(result: "ExperimentResult") -> list[str]:
    """Give the verdict, the effect and what they rest on."""
    state = {
        "waiting": f"goes live on {result.live}",
        "running": f"live since {result.live}",
        "stopped": f"stopped on {result.stopped}",
    }[result.state]
    lines = [
        f"Experiment {result.name}: {_VERDICTS[result.verdict]}.",
        f"  {show.count(result.urls, 'URL')} of {result.section or 'a list'} on "
        f"{site_name(result.site)}, {state}.",
    ]
    if result.effect is None:
        lines.append("  No pair of pages has been inspected.")
    else:
        lines += [
            f"  Effect: {100 * result.effect:+.1f} points (95% range {100 * result.low:+.1f} to "
            f"{100 * result.high:+.1f}).",
            f"  Indexed: {result.fixed:.1%} of the fixed pages and {result.holdout:.1%} of the "
            f"holdout, in {show.count(result.pairs, 'pair')} inspected since {result.since}.",
        ]
    if result.incomplete:
        lines.append(f"  Left out for want of an answer: {show.count(result.incomplete, 'pair')}.")
    return lines


def note_lines(note: "DatedNote") -> list[str]:
    """Give the shares before and after a note's date, and claim no cause."""
    lines = [f"Note of {note.date}{f' on {note.section}' if note.section else ''}: {note.text}"]
    for each in note.comparisons:
        name = each.section or "All sections"
        lines.append(f"  {name}: {_figure(each.before)}, then {_figure(each.after)}")
    if not note.comparisons:
        return [*lines, "  There are no figures yet from both before and after it."]
    return [*lines, "  Before and after do not show the cause. Only an experiment can."]


def site_name(site: str) -> str:
    """Show a site's address with its own letters."""
    import polars as pl

    from sitemapkit.core.urltext import for_people

    return str(for_people(pl.Series([site])).item())


def _figure(point: "Point") -> str:
    from sitemapkit.coverage.report.wording import percent

    return f"{percent(point.share)} ({percent(point.low)} to {percent(point.high)}) on {point.date}"
