"""What MySQL and MariaDB need beyond other databases: TLS settings, and the zone of a TIMESTAMP."""

import importlib
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

import polars as pl

from sitemapkit.core.errors import ConfigError

TIMESTAMP = 7  # the protocol's number for that type of column

_PASSED_ON = ("user", "host", "unix_socket", "ssl_ca", "ssl_cert", "ssl_key")
_SWITCHES = ("ssl_verify_cert", "ssl_verify_identity", "ssl_disabled")
_OPTIONS = {*_PASSED_ON, *_SWITCHES, "password", "port", "name", "charset"}
_TRUTH = dict.fromkeys(("1", "true", "yes", "on"), True)
_TRUTH |= dict.fromkeys(("0", "false", "no", "off"), False)
_EPOCH = datetime(1970, 1, 1)
_DAY = 86_400


def connect_arguments(given: Mapping[str, str]) -> dict[str, Any]:
    """Turn a URL's settings into PyMySQL's."""
    settings = {key.replace("-", "_"): value for key, value in given.items()}
    if unknown := settings.keys() - _OPTIONS:
        known = ", ".join(sorted(_OPTIONS - {"name"} | {"database", "read_timeout"}))
        raise ConfigError(f"The MySQL URL has an unknown option, {min(unknown)}. It takes {known}.")
    port = settings.get("port", "3306")
    if "," in settings.get("host", "") or not (port.isdecimal() and 0 < int(port) < 1 << 16):
        raise ConfigError("A MySQL URL takes one host, and a port from 1 to 65535.")
    charset = settings.get("charset", "utf8").lower().replace("-", "")
    charset = "utf8mb4" if charset.startswith("utf8") else charset.replace("windows", "cp")
    if not importlib.import_module("pymysql.charset").charset_by_name(charset):
        raise ConfigError("The MySQL URL has an unknown charset. Leave it out to use UTF-8.")
    arguments: dict[str, Any] = {key: settings[key] for key in _PASSED_ON if key in settings}
    for key in settings.keys() & _SWITCHES:
        if settings[key].lower() not in _TRUTH:
            raise ConfigError(f"In the MySQL URL, {key} is true or false.")
        arguments[key] = _TRUTH[settings[key].lower()]
    if "ssl_ca" in settings:  # PyMySQL takes the file, but checks nothing unless told to
        arguments.setdefault("ssl_verify_cert", True)
        arguments.setdefault("ssl_verify_identity", arguments["ssl_verify_cert"])
    return arguments | {
        "password": settings.get("password", "").encode(),  # PyMySQL would use Latin-1
        "database": settings.get("name"),
        "port": int(port),
        "charset": charset,
    }


class SessionZone:
    """The session's offsets from UTC over the years. A TIMESTAMP comes in that zone, unmarked.

    Setting the session to UTC would be simpler, but would change what NOW() means in the query.
    """

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor
        times = range(_DAY, 1 << 31, 14 * _DAY)
        probes = list(zip(times, self._offsets(times), strict=True))
        changes = [pair for pair in pairwise(probes) if pair[0][1] != pair[1][1]]
        while any(late[0] - early[0] > 1 for early, late in changes):  # bisect them all at once
            middles = [(early[0] + late[0]) // 2 for early, late in changes]
            found = zip(changes, zip(middles, self._offsets(middles), strict=True), strict=True)
            changes = [
                (middle, late) if middle[1] == early[1] else (early, middle)
                for (early, late), middle in found
            ]
        starts, suffixes = [""], [_suffix(probes[0][1])]
        for (_, before), (time, after) in changes:
            # An hour that the clocks repeat has two offsets, so it is given none.
            starts += [
                str(_EPOCH + timedelta(seconds=time + each)) for each in sorted((before, after))
            ]
            suffixes += ["", _suffix(after)]
        self._starts, self._suffixes = pl.Series(starts), pl.Series(suffixes)

    def marked(self, values: Sequence[str | None]) -> list[str | None]:
        """Add to each time its offset."""
        times = pl.Series(values, dtype=pl.String)
        periods = self._starts.search_sorted(times.fill_null(""), side="right") - 1
        return (times + self._suffixes.gather(periods)).to_list()

    def _offsets(self, times: Sequence[int]) -> list[int]:
        calls = ", ".join(f"FROM_UNIXTIME({time})" for time in times)
        self._cursor.execute(f"SELECT CONCAT_WS(',', {calls})")
        local = map(datetime.fromisoformat, self._cursor.fetchall()[0][0].split(","))
        return [int((x - _EPOCH).total_seconds()) - t for x, t in zip(local, times, strict=True)]


def _suffix(offset: int) -> str:
    hours, minutes = divmod(abs(offset) // 60, 60)
    return f"{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"
