"""What the HTML reports share."""

import jinja2


def templates() -> jinja2.Environment:
    """Return the reports' templates. Everything that goes into them is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    return environment
