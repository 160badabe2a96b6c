from support.yandex import yandex  # noqa: F401
