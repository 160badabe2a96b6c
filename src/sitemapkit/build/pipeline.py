"""The stages of `build`, in their order. Nothing published changes before the last."""

from sitemapkit.build.duplicates import merge_duplicates
from sitemapkit.build.hreflang.alternates import Alternates
from sitemapkit.build.hreflang.languages import split_sections
from sitemapkit.build.intake.options import BuildOptions
from sitemapkit.build.intake.rows import judge_rows, store_rows
from sitemapkit.build.preparing import opened, prepare
from sitemapkit.build.publish.release import publish
from sitemapkit.build.result import BuildResult
from sitemapkit.build.update import expire_news, keep_untouched
from sitemapkit.tables.columns import SourceColumns


def run_build(options: BuildOptions) -> tuple[BuildResult, tuple[SourceColumns, ...]]:
    """Return the result, and the columns that were used in each source."""
    source = options.source()
    with opened(options, source) as (folder, old, store):
        new, links, touched, reading = store_rows(options, source, store)
        if options.is_update:
            new = keep_untouched(options, old.previous, new, touched)
        new = merge_duplicates(new)
        Alternates(new, links, options.scope.section_base, options.x_default).complete()
        if options.is_update:
            expire_news(new, options.now)
        if options.split_languages:
            split_sections(store, old.previous.sections, options.is_update)
        judge_rows(options, new, reading)
        change = prepare(options, old, new)
        return publish(options, folder, change), tuple(reading.columns.sources.values())
