"""What the HTML reports share."""

import jinja2


def templates() -> jinja2.Environment:
    """Return the reports' templates. Everything that goes into them is escaped."""
    packages = ("sitemapkit.render", "sitemapkit.indexing")
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    return environment
