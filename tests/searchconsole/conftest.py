from searchconsole.world import google, tree  # noqa: F401
