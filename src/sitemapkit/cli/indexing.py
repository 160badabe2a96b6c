"""Options and tables that the commands about indexing share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from sitemapkit.cli import config, experiments, options, reach, show
from sitemapkit.core.fetching import Fetching
from sitemapkit.coverage.engines import ENGINES

if TYPE_CHECKING:
    from sitemapkit import CoverageResult, ImportResult, SectionCoverage, StatusResult

REASONS_SHOWN = 5
PARTS_SHOWN = 4

store = click.option(
    "--store",
    type=click.Path(),
    metavar="FILE",
    help="The file of evidence.  [default: ~/.config/sitemapkit/coverage.sqlite]",
)
sections_from = click.option(
    "--sections-from",
    type=config.Place(),
    metavar="FILE",
    help="A table of URL and section. It outranks the sitemaps' own sections and the rules.",
)
engine_names = click.Choice(list(ENGINES), case_sensitive=False)
engine = click.option(
    "--engine", type=engine_names, default="google", show_default=True, help="The search engine."
)
account = options.together(
    click.option(
        "--site",
        metavar="PROPERTY",
        help="Google's property (sc-domain:example.com or https://example.com/), or Yandex's site."
        "  [default: looked up]",
    ),
    click.option(
        "--credentials",
        type=click.Path(),
        metavar="FILE",
        help="A Google service account's key."
        "  [default: GOOGLE_APPLICATION_CREDENTIALS, else the login]",
    ),
)
reading = options.together(
    options.tree, options.tree_base_url, options.fetching, options.configurable
)


def tree_options(given: dict[str, Any]) -> dict[str, Any]:
    """Turn a command's options into its function's."""
    fetching = Fetching.take(given)
    return {**given, "sections": config.rules("sections"), "fetching": fetching}


def remarks(notes: Iterable[str], complete: bool = True) -> None:
    """Print what qualifies a result."""
    for note in notes:
        show.message(note)
    if not complete:
        show.message("Incomplete: some sitemaps could not be read, and their URLs are not counted.")


def shares(sections: Sequence["SectionCoverage"], by: str = "section") -> None:
    """Print a row for each section."""
    from sitemapkit.coverage.report import wording

    header = [by.title(), "URLs", "Share", "95% range", "Sample", "Indexed", "Not indexed"]
    rows: list[list[object]] = [
        [
            *(s.name, s.urls, wording.percent(s.share), wording.interval(s), s.sample or "–"),
            *(wording.count(s, s.indexed), wording.count(s, s.missing)),
        ]
        for s in sections
    ]
    if any(each.change for each in sections):
        header += ["Change", "Pages", "Since"]
        for row, s in zip(rows, sections, strict=True):
            row += [
                wording.change(s),
                wording.indexed_change(s),
                s.change.since if s.change else "–",
            ]
    lines = [[*row, wording.evidence(s)] for row, s in zip(rows, sections, strict=True)]
    show.table([*header, "Evidence"], lines, left=(0, 7, 9, 10))


def coverage(result: "CoverageResult") -> None:
    """Print the summary, the table, and why each weak section is weak."""

    marked = " (sample data)" if result.sample_data else ""
    show.data(f"{ENGINES[result.engine].title} indexing of {result.site}{marked}\n")
    show.data("\n".join(map(show.plain, result.summary)) + "\n")
    rows = [*result.sections, result.total, *([result.whole_site] if result.whole_site else [])]
    shares(rows, result.by)
    for section in rows:
        if lines := list(_explanation(section)):
            _block(section.name, lines)
    if result.crawl or result.logs:
        reach.show_reach(result)
    for experiment in result.experiments:
        show.data("\n" + "\n".join(map(show.plain, experiments.experiment_lines(experiment))))
    for note in result.dated_notes:
        show.data("\n" + "\n".join(map(show.plain, experiments.note_lines(note))))
    if hint := _how_to_find_drivers(result):
        show.data(f"\n{hint}")


def _how_to_find_drivers(result: "CoverageResult") -> str:
    """Name the evidence that is lacking, if a weak section has no driver."""
    from sitemapkit.coverage.results import WEAK_SHARE

    weak = [s for s in result.sections if s.share is not None and s.share < WEAK_SHARE]
    unexplained = [s for s in weak if not s.splits]
    steps = []
    if any(s.method == "totals" and not s.drivers_tried for s in unexplained):
        steps.append("run `sitemapkit inspect` (exported totals name no URLs)")
    if unexplained and not result.crawl:
        steps.append("give a crawl to `sitemapkit import`")
    goal = "To learn what the unindexed pages have in common"
    return f"{goal}, {' and '.join(steps)}." if steps else ""


def _block(title: str, lines: Iterable[str]) -> None:
    show.data("\n" + show.plain(title))
    for line in lines:
        show.data(show.plain(f"  {line}"))


def _explanation(section: "SectionCoverage") -> Iterator[str]:
    from sitemapkit.coverage.report import wording

    yield from section.notes
    terms = [(term, reason) for reason in section.reasons for term in reason.terms]
    terms.sort(key=lambda each: -each[0].pages)
    for term, reason in terms[:REASONS_SHOWN]:
        example = f", such as {term.examples[0]}" if term.examples else ""
        said = f" ({reason.wordings[0]})" if term.code == "other" and reason.wordings else ""
        pages = wording.pages(section, replace(reason, pages=term.pages))
        yield f"{term.title}{said}: {pages}{example}"
    if rest := sum(term.pages for term, _ in terms[REASONS_SHOWN:]):
        yield f"All further reasons: {wording.pages(section, replace(terms[0][1], pages=rest))}"
    for by in dict.fromkeys(part.by for part in section.parts if not part.relation):
        parts = [part for part in section.parts if part.by == by][:PARTS_SHOWN]
        listed = (f"{p.name} {wording.percent(p.share)} ({wording.interval(p)})" for p in parts)
        yield f"By {by}: {', '.join(listed)}"
    if section.splits:
        yield "What goes with being unindexed (an association, not a proven cause):"
    elif section.drivers_tried:
        yield f"Nothing stands out among {', '.join(section.drivers_tried)}."
    for driver in section.splits:
        sides = (driver.weak, driver.rest)
        ranges = ["{}–{}%".format(*wording.whole_ends(side.low, side.high)) for side in sides]
        is_exact = all(side.low == side.high for side in sides)
        yield f"  {wording.driver(driver)}" + ("" if is_exact else f" ({' against '.join(ranges)})")


def status(result: "StatusResult") -> None:
    """Print what the engine made of each section's sitemaps."""
    counts = f"{ENGINES[result.engine].title} counts"
    header = ("Section", "State", "Last read", "URLs", counts, "Errors", "Warnings")
    rows = [
        (
            s.name,
            s.state,
            s.last_read and s.last_read[:10],
            s.urls,
            s.found_urls,
            s.errors,
            s.warnings,
        )
        for s in (*result.sections, result.top)
    ]
    show.table(header, (["–" if cell is None else cell for cell in row] for row in rows), (0, 1, 2))


def imports(result: "ImportResult") -> None:
    """Print a row for each export."""
    rows = []
    for each in result.imports:
        scope = each.sitemap or each.section or "the whole site"
        what = {
            "totals": f"totals for {scope}",
            "statuses": f"status of {each.rows:,} URLs",
            "impressions": f"{each.rows:,} URLs with impressions",
            "log": f"access log of {each.rows:,} lines",
        }.get(each.kind, f"{each.kind} of {each.rows:,} URLs")
        state = "imported" if each.new else "already there"
        rows.append((each.file, each.engine, what, each.date or "not given", state))
    show.table(("File", "Engine", "Holds", "Date", ""), rows, left=range(5))
    for each in result.imports:
        if each.columns:
            show.data(show.plain(f"Columns kept from {each.file}: {', '.join(each.columns)}."))
    if logs := result.logs:
        visits = ", ".join(f"{crawler} {count:,}" for crawler, count in logs.visits.items())
        show.data(f"Crawlers' visits on {show.count(logs.days, 'day')}: {visits or 'none'}.")
        if logs.impostors:
            show.data(f"Left out, as not from their crawler's addresses: {logs.impostors:,}.")
