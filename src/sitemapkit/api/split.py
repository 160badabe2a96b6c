"""Split an oversize sitemap into sections and files, leaving each entry as it is."""

from sitemapkit.build.options import signature_of
from sitemapkit.build.result import BuildResult
from sitemapkit.build.splitting import SplitOptions, run_split


@signature_of(SplitOptions)
def split(options: SplitOptions) -> BuildResult:
    """Publish every entry of `sitemap`, which may be any TREE, in the layout that `build` writes.

    Faults are reported, never repaired. The sitemap may be `out`'s own sitemap.xml. The options
    are the command's.
    If it raises, the published tree is valid, and unchanged unless the error is a
    `PartialPublishError`.
    """
    return run_split(options)
