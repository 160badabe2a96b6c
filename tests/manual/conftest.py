from manual.settings import *  # noqa: F403
from support.google import google  # noqa: F401
from support.yandex import fifteen_clients, yandex, yandex_client  # noqa: F401
