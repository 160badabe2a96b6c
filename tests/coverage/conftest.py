from support.google import google, tree  # noqa: F401
