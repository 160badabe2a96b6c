"""The opening sentences claim no more than their evidence."""

from dataclasses import replace

from support.report_samples import section

from sitemapkit.coverage.headline import headline
from sitemapkit.coverage.report.wording import sentence
from sitemapkit.coverage.results import SectionCoverage


def said(*sections):
    total = replace(sections[0], name="total")
    return " ".join(map(sentence, headline(sections, total, None, "google", "section")))


def test_a_small_sample_names_no_main_cause():
    weights = {"crawled": 0.6, "discovered": 0.4}
    few, many = (section("a", 9000, 0.5, weights=weights, sample=size) for size in (20, 2000))
    assert "No one cause stands out: 60% of the missing pages in the sample" in said(few)
    assert "The main cause: 60% of the missing pages in the sample" in said(many)


def test_the_main_cause_is_one_fault_and_not_all_blocks():
    found = section("a", 1000, 0.5, weights={"not-found": 0.7, "redirect": 0.3}, sample=0)
    first, second = found.reasons
    blocked = replace(first, pages=500, terms=first.terms + second.terms)
    assert said(replace(found, reasons=(blocked,))).endswith(
        '70% of the missing pages have the reason "Not found (404)". Next step: bring back the '
        "pages that should exist, and take the others out of the sitemap."
    )


def test_an_unmeasured_section_may_have_more_to_gain():
    measured = section("a", 1000, 0.5, sample=0)
    assert "The measured section with the most" in said(measured, SectionCoverage("b", 900))
    assert "The section with the most" in said(measured, SectionCoverage("b", 90))


def test_a_change_in_pages_within_its_margin_is_not_given():
    fell = section("a", 10_000, 0.5, days=30, shift=-0.2)
    assert "(about -2,000 indexed pages)" in said(fell)
    grown = replace(fell.change, verdict="grown", real=False, indexed_shift=-200)
    assert "grew (no clear change in indexed pages)" in said(replace(fell, change=grown))
