"""Reads what people export from Search Console, Yandex Webmaster and crawlers."""
