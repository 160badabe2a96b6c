"""Splits a database server's URL as libpq does. Nothing here connects or looks up a name."""

import re
from urllib.parse import unquote

_HOST = r"(\[[^]@]*\]|[^][:/?@,=&;\s]*)(?::([0-9]{0,5}))?"
_OPTION = r"[A-Za-z_][\w-]*=[^&]*"
# An @ among the options is not the end of a password. Beyond libpq, a password may hold any
# character unescaped: it runs to the first @ that the rest of a URL follows.
_URL = re.compile(
    r"(?:(?P<user>[^:/?]*?)(?::(?P<password>.*?))?@)??"
    rf"(?P<hosts>{_HOST}(?:,{_HOST})*)(?:/(?P<name>[^?@=]*))?"
    rf"(?:\?(?P<options>{_OPTION}(?:&{_OPTION})*)?&?)?"
)


def split_url(after_scheme: str) -> dict[str, str] | None:
    """Return the settings in a URL, or None if it is malformed.

    Several hosts, and their ports, are joined by commas.
    """
    parts = _URL.fullmatch(after_scheme)
    if not parts:
        return None
    hosts = [re.findall(_HOST, host)[0] for host in parts["hosts"].split(",")]
    settings = {key: parts[key] or "" for key in ("user", "password", "name")}
    settings["host"] = ",".join(host.strip("[]") for host, _ in hosts)
    if any(port for _, port in hosts):
        settings["port"] = ",".join(port for _, port in hosts)
    for option in parts["options"].split("&") if parts["options"] else ():
        key, _, value = option.partition("=")
        settings["name" if key in ("dbname", "database") else key] = value
    return {key: unquote(value) for key, value in settings.items() if value}
