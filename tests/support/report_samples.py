"""Invented results of `coverage` and `overview`, in every shape that the report must show."""

import random
from dataclasses import replace
from datetime import date, timedelta
from math import sqrt

from sitemapkit.coverage import results as r
from sitemapkit.coverage.experiments.notes import BeforeAfter, DatedNote
from sitemapkit.coverage.experiments.results import ExperimentResult
from sitemapkit.coverage.overview import results as o
from sitemapkit.coverage.reasons import CAUSES, TERMS

TODAY = date(2027, 1, 4)
SINCE = TODAY - timedelta(28)
SITE = "https://xn--80aairftm.xn--p1ai"
GOOGLE = {"crawled": 0.45, "discovered": 0.25, "not-found": 0.15, "redirect": 0.1, "noindex": 0.05}
YANDEX = {"low-value": 0.6, "duplicate": 0.25, "http-error": 0.15}


def reasons(name, missing, weights):
    found = []
    for code, weight in weights.items():
        examples = tuple(f"https://магазин.рф/{name}/зелёный-чай-{len(code)}{n}" for n in range(3))
        term = r.ReasonTerm(code, TERMS[code].title, round(missing * weight), examples)
        cause = CAUSES[TERMS[code].cause]
        found.append(
            r.Reason(
                *(TERMS[code].cause, cause.title, cause.owner, term.pages, (), examples),
                cause.advice,
                terms=(term,),
            )
        )
    return tuple(found)


def section(name, urls, share, *, days=0, shift=0.0, weights=GOOGLE, sample=400):
    """A section that moved by `shift` ten days ago. With no `sample`, it is a full table."""
    noise = random.Random(name)
    margin = 2 * sqrt(share * (1 - share) / sample) if sample else 0

    def point(ago):
        then = share - shift * (ago > 10) + (noise.uniform(-0.3, 0.3) * margin if ago else 0)
        then = min(max(then - ago / 4000, 0), 1)
        ends = max(then - margin, 0), min(then + margin, 1)
        return r.Point(TODAY - timedelta(ago), urls, then, *ends, round(then * urls))

    now = point(0)
    verdict = "rise" if shift > 0 else "fall" if shift < 0 else "none"
    change = r.Change(shift, SINCE, sample, bool(shift), low=shift - margin, high=shift + margin)
    return r.SectionCoverage(
        *(name, urls, share, now.low, now.high, sample, "sample" if sample else "table"),
        indexed=now.indexed,
        missing=urls - now.indexed,
        exact=not sample,
        date=TODAY,
        first_date=TODAY - timedelta(6 if sample else 0),
        change=replace(change, verdict=verdict, indexed_shift=round(shift * urls))
        if days
        else None,
        reasons=reasons(name, urls - now.indexed, weights),
        trend=tuple(map(point, range(days, -1, -1))),
    )


def result(sections, engine="google", total=None, **fields):
    urls = sum(each.urls for each in sections)
    if total is None:
        share = sum(each.indexed for each in sections) / urls
        shift = sum(each.change.indexed_shift for each in sections if each.change) / urls
        options = {"days": len(sections[0].trend) - 1, "sample": sum(s.sample for s in sections)}
        total = section("total", urls, share, shift=shift * (abs(shift) > 0.01), **options)
    found = r.CoverageResult(
        *("магазин.рф", engine, "section", TODAY, urls, (), tuple(sections)),
        *(replace(total, reasons=()), None, (), (), False, True, ()),
    )
    return replace(found, **fields)


def site(count, days, engine="google"):
    names = ["товары", "блог", "бренды", "каталог", "справка"]
    names += [f"город-{n}" for n in range(count)]
    options = {"days": days} | ({"weights": YANDEX, "sample": 0} if engine == "yandex" else {})
    shares = (0.89, 0.39, 0.67, 0.96, 0.92) if engine == "google" else (0.74, 0.62, 0.8, 0.99, 1)
    return result(
        [
            section(
                *(name, 17_000 // (n + 1) ** 2 + 40, shares[n % 5]),
                shift={1: 0.12, 2: -0.19}.get(n % 50, 0),
                **options,
            )
            for n, name in enumerate(names[:count])
        ],
        engine,
    )


def everything(count=5, days=365):
    """Two engines, with drivers, parts, logs, a crawl, notes and experiments."""
    google = site(count, days)
    weak, rest = r.Group(150, 0.4, 0.21, 0.15, 0.28), r.Group(250, 0.6, 0.51, 0.45, 0.57)
    blog = replace(
        google.sections[1],
        splits=(
            r.Driver("depth", ">", 4.0, weak, rest, 0),
            r.Driver("visits", "<=", 0, weak, rest, 0),
        ),
        parts=(
            r.Part("language", "default", 2000, 0.3, 0.24, 0.37, 200),
            r.Part("age", "over a year", 2000, 0.22, 0.12, 0.35, 64),
            r.Part("age", "1 to 12 months", 2000, 0.51, 0.4, 0.63, 82),
        ),
        visits=r.Reach(2600, 1690, 0.61, (), 9000),
        crawl=r.Reach(4000, 290, 0.93, ()),
        remarks=(r.Remark("no-answer", {"urls": 21}),),
    )
    compared = (BeforeAfter("блог", blog.trend[-20], blog.trend[-1]),)
    test = ExperimentResult(
        name="перелинковка",
        site=SITE,
        section="блог",
        urls=4290,
        state="running",
        started=SINCE,
        live=SINCE,
    )
    figures = {"effect": 0.11, "low": 0.04, "high": 0.18, "fixed": 0.45, "holdout": 0.34}
    days_logged, outside = (TODAY - timedelta(13), TODAY, 14), ((f"{SITE}/?p=1", 90),)
    return replace(
        google,
        sections=(google.sections[0], blog, *google.sections[2:]),
        others=(site(count, days, "yandex"),),
        dated_notes=(
            DatedNote(TODAY - timedelta(200), "Переезд на новый движок", SITE),
            DatedNote(TODAY - timedelta(19), "Добавили ссылки на статьи", SITE, "блог", compared),
        ),
        experiments=(replace(test, verdict="worked", pairs=1800, **figures), test),
        logs=r.LogFacts("google", *days_logged, 61_000, 5200, 19_000, 0.31, 800, outside, False, 0),
        crawl=r.CrawlFacts("crawl.csv", TODAY, 25_000, 1200, 310, (f"{SITE}/акции/",)),
    )


def no_evidence():
    sections = [r.SectionCoverage("товары", 17_000), r.SectionCoverage("блог", 5000)]
    return result(sections, total=r.SectionCoverage("total", 22_000))


def bounds_only():
    def bounded(name, urls):
        fields = {"method": "bounds", "date": TODAY, "reasons": reasons(name, 300, YANDEX)}
        return r.SectionCoverage(name, urls, None, 0.31, 0.98, **fields)

    sections = [bounded("товары", 120_000), bounded("блог", 40_000)]
    return result(sections, "yandex", bounded("total", 160_000))


def overview():
    def summary(s, age, **fields):
        figures = (s.urls, s.indexed, s.share, s.low, s.high, s.change)
        return o.EngineSummary(
            "sitemaps", s.method, TODAY - timedelta(age), age, *figures, **fields
        )

    fell = summary(section("a", 9000, 0.55, days=30, shift=-0.14), 1, dropped=("бренды", "total"))
    table = summary(section("b", 9000, 0.81, days=30, sample=0), 0)
    parts = tuple(o.PartSummary(f"раздел-{n}", 100, n / 6, TODAY) for n in range(1, 6))
    engines = [
        {"google": fell, "yandex": table},
        {"google": summary(section("c", 500, 0.93), 52, outdated=True, complete=False)},
        {"google": o.EngineSummary("parts", "totals", TODAY, 3, parts=parts)},
        {"google": o.EngineSummary("urls", "not measured"), "yandex": replace(table, scope="site")},
    ]
    names = ("магазин.рф", "чай.рф", "книги.рф", "")
    sites = [o.SiteSummary(n, n == names[0], e) for n, e in zip(names, engines, strict=True)]
    return o.OverviewResult(TODAY, ("google", "yandex"), tuple(sites), False)
