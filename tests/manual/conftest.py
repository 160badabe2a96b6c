from manual.settings import *  # noqa: F403
from searchconsole.world import google  # noqa: F401
