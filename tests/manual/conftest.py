from manual.settings import *  # noqa: F403
from support.google import google  # noqa: F401
