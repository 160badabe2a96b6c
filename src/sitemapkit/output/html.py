"""What the HTML pages share."""

import jinja2


def templates(package: str = __package__) -> jinja2.Environment:
    """Return a package's templates. Everything that goes into them is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["count"] = "{:,}".format
    return environment
