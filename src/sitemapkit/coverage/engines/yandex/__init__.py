"""Yandex Webmaster. It lists the pages in search, so nothing needs to be sampled."""
