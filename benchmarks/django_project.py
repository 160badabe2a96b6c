"""Rows in three languages with alternates, against rendering every page of Django's own view."""

from benchmarks.harness import BASE_URL, Bench, Command, execute, peer

BY_NAME_ONLY = True


def run(bench: Bench) -> None:
    database = bench.cached(
        "django.db", lambda path: execute(peer("django_site.py", path, "fill", bench.size))
    )
    where = ["--base-url", BASE_URL, "--out", bench.folder / "out"]
    bench.compare(
        "Django, rows in three languages",
        Command("Django's view, every page", peer("django_site.py", database, "render"), peer=True),
        Command(
            "manage.py build_sitemaps",
            peer("django_site.py", database, "build_sitemaps", *where),
            lambda: bench.scratch("out"),
        ),
    )
