import bz2
import gzip
import json
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, date, datetime

import polars as pl
import pytest
from support import BASE, write

from sitemapkit.core.errors import ConfigError, SourceError
from sitemapkit.core.spill import Spill
from sitemapkit.coverage.logs.detection import is_access_log
from sitemapkit.coverage.logs.ranges import read_ranges
from sitemapkit.coverage.logs.reading import HITS, merged, read_logs
from sitemapkit.tables import lines as blocks

GOOGLE = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
YANDEX = "Mozilla/5.0 (compatible; YandexBot/3.0; +http://yandex.com/bots)"
PERSON = "Mozilla/5.0 (X11; Linux x86_64) Firefox/140.0"
PAGE = "/%D1%8F/a%2Fb?x=1&y=2"
DAY = date(2027, 3, 1)
SECONDS = int(datetime(2027, 3, 1, 23, 30, tzinfo=UTC).timestamp())
LOCAL = "02/Mar/2027:02:30:00 +0300"
IIS = "#Software: IIS\r\n#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port c-ip "
IIS += "cs(User-Agent) sc-status\r\n"
CLOUDFRONT = "#Version: 1.0\n#Fields: date time x-edge-location c-ip cs(Host) cs-uri-stem "
CLOUDFRONT += "sc-status cs(User-Agent) cs-uri-query x-host-header cs-protocol\n"


def line(path=PAGE, agent=GOOGLE, address="192.0.2.1", time=LOCAL, status=200):
    return f'{address} - - [{time}] "GET {path} HTTP/1.1" {status} 5 "-" "{agent}"\n'


def cloudflare(agent, time):
    request = {"Host": "example.com", "Path": "/wrong", "URI": PAGE, "UserAgent": agent}
    fields = {f"ClientRequest{name}": value for name, value in request.items()}
    fields |= {"ClientIP": "192.0.2.1", "EdgeResponseStatus": 200, "EdgeStartTimestamp": time}
    return json.dumps(fields).replace("&", "\\u0026") + "\n"


def caddy(agent):
    request = {"remote_ip": "10.0.0.1", "client_ip": "192.0.2.1", "host": "example.com"}
    request |= {"uri": PAGE, "headers": {"User-Agent": [agent]}}
    return json.dumps({"ts": SECONDS + 0.25, "request": request, "status": 200}) + "\n"


# For each: whether it names its host, its header, and its line for a user agent.
FORMATS = {
    "combined": (False, "", lambda agent: line(agent=agent)),
    "escaped bytes": (False, "", lambda agent: line(r"/\xD1\x8f/a%2fb?x=1&y=2", agent)),
    "raw letters": (False, "", lambda agent: line("/я/a%2Fb?x=1&y=2", agent)),
    "quotes": (False, "", lambda agent: line(agent=agent).replace('"-"', r'"a \"b\" \\"')),
    "more fields": (False, "", lambda agent: line(agent=agent)[:-1] + ' "10.1.1.1" 0.02\n'),
    "syslog": (False, "", lambda agent: "Mar  2 02:30:00 web nginx[12]: " + line(agent=agent)),
    "bitrix": (
        False,
        "",
        lambda a: f'192.0.2.1 - - [{LOCAL} - 0.1] 200 "GET {PAGE} HTTP/1.1" 512 "-" "{a}" "-"\n',
    ),
    "vhost": (True, "", lambda agent: "Example.com:443 " + line(agent=agent)),
    "nginx json": (
        True,
        "",
        lambda a: (
            f'{{"time_local": "{LOCAL}", "remote_addr": "192.0.2.1", "host": "example.com", '
            rf'"request": "GET \/\xD1\x8F/a%2Fb?x=1&y=2 HTTP/2.0", "status": "200", '
            f'"http_user_agent": "{a}"}}\n'
        ),
    ),
    "nginx json with args": (
        False,
        "",
        lambda a: (
            '{"time":"2027-03-02T02:30:00+03:00","ip":"192.0.2.1","path":"/\\u044f/a%2Fb",'
            f'"args":"x=1&y=2","status":200,"user_agent":"{a}"}}\n'
        ),
    ),
    "caddy": (True, "", caddy),
    "cloudflare nanoseconds": (True, "", lambda agent: cloudflare(agent, SECONDS * 10**9)),
    "cloudflare text": (True, "", lambda agent: cloudflare(agent, "2027-03-01T23:30:00.5Z")),
    "cloudfront": (
        True,
        CLOUDFRONT,
        lambda a: (
            "2027-03-01\t23:30:00\tFRA2\t192.0.2.1\td1.cloudfront.net\t/%25D1%258F/a%252Fb\t200\t"
            f"{a.replace(' ', '%20')}\tx=1&y=2\texample.com\thttps\n"
        ),
    ),
    "iis": (
        False,
        IIS,
        lambda a: (
            "2027-03-01 23:30:00 10.0.0.1 GET /я/a%2Fb x=1&y=2 443 192.0.2.1 "
            f"{a.replace(' ', '+')} 200\r\n"
        ),
    ),
    "alb": (
        True,
        "",
        lambda a: (
            "h2 2027-03-01T23:30:00.127531Z app/x/1 192.0.2.1:2817 10.0.0.1:80 0.0 0.1 0.0 200 200 "
            f'34 366 "GET https://example.com:443{PAGE} HTTP/2.0" "{a}" - - arn "Root=1" "-"\n'
        ),
    ),
}


def merge(hits):
    return pl.concat(merged(hits))


def in_memory(paths, **options):
    """Read logs, and give their hits as one frame."""
    with Spill() as spill:
        logs = read_logs(paths, spill, **options)
        frames = [rows for day in logs.hits.values() for rows in day]
    return replace(logs, hits=pl.concat([HITS.to_frame(), *frames]))


def visits(hits):
    genuine = hits.filter(pl.col("verified").ne_missing(False)).select("crawler", "url")
    return dict(Counter((crawler, url.removeprefix(BASE[:-1])) for crawler, url in genuine.rows()))


def read(*texts, site=BASE, ranges=()):
    paths = [write(f"access.log.{number}", text) for number, text in enumerate(texts)]
    return in_memory(paths, site=site, ranges=[read_ranges(each) for each in ranges])


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_visits(name):
    has_host, header, entry = FORMATS[name]
    text = header + entry(PERSON) + entry(GOOGLE)[:70] + "\n \n" + entry(GOOGLE) + entry(YANDEX)
    ranges = [write("googlebot.txt", "192.0.2.0/28")]
    logs = read(text, site=None if has_host else BASE, ranges=ranges)
    assert is_access_log("access.log.0")
    assert logs.hits.drop("id").rows() == [
        ("google", BASE + PAGE[1:], DAY, 200, True),
        ("yandex", BASE + PAGE[1:], DAY, 200, None),
    ]
    (file,) = logs.files
    assert (file.lines, file.broken, file.first_broken) == (4, 1, 2 + header.count("\n"))
    assert logs.days == [DAY]
    assert read(header + entry(PERSON), site=None).hits.is_empty()
    if not has_host:
        with pytest.raises(ConfigError, match=r"access\.log\.0 does not say which site.*--site"):
            read(text, site=None)


def test_a_real_log_agrees_with_a_plain_reading(shared):
    path = shared / "real" / "evidence" / "apache-combined.log"
    pattern = r'\[(.*?)\] "\w+ \S+ [^"]*" \d+ \S+ "[^"]*" "([^"]*)"$'
    found = [re.search(pattern, text) for text in path.read_text().splitlines()]
    expected = Counter(
        (name, datetime.strptime(each[1], "%d/%b/%Y:%H:%M:%S %z").astimezone(UTC).date())
        for each in filter(None, found)
        for name, token in (
            ("google", "google.com/bot"),
            ("bing", "bingbot/"),
            ("yandex", "YandexBot/"),
        )
        if token in each[2]
    )
    logs = in_memory([path], site="example.com")
    assert Counter(logs.hits.select("crawler", "day").rows()) == expected != {}
    assert logs.broken == found.count(None) == 1


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        bz2.compress,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: data.rstrip(),
    ],
)
def test_a_copy_in_another_form_counts_once(save):
    data = (line("/a") + line("/b")).encode()
    assert visits(read(data, save(data)).hits) == {("google", "/a"): 1, ("google", "/b"): 1}


def test_overlaps_count_once_across_imports_while_servers_and_repeats_add_up(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 16)
    lines = [
        line(f"/{n % 7}", time=f"01/Mar/2027:10:{n // 60:02}:{n % 60:02} +0000")
        for n in range(3_000)
    ]
    lines += lines[-1:] * 2
    other_server = "".join(lines[:100]).replace("192.0.2.1", "192.0.2.2")
    parts = "".join(lines[:2_000]), "".join(lines[1_000:]), other_server, "".join(lines)
    together = read(*parts).hits
    assert sum(visits(together).values()) == 3_102
    assert visits(merge(read(part).hits for part in parts)) == visits(together)


def test_a_request_that_two_formats_hold_counts_once():
    assert visits(read(line(), cloudflare(GOOGLE, SECONDS)).hits) == {("google", PAGE): 1}


def test_only_page_crawlers_count_and_only_by_their_user_agent():
    agents = ("Googlebot-Image/1.0", "YandexImages/3.0", "Bot (like Googlebot)", "bingbot/2.0")
    text = "".join(line("/a", agent) for agent in agents) + line("/Googlebot/2.1", PERSON)
    text += line().replace(f"GET {PAGE} HTTP/1.1", r"\x16\x03")
    logs = read(text)
    assert (visits(logs.hits), logs.broken) == ({("bing", "/a"): 1}, 0)


def test_days_come_from_every_line_and_a_gap_is_not_covered():
    times = (
        "27/Feb/2027:23:00:00 -0500",
        "31/Feb/2027:10:00:00 +0000",
        "05/Mar/2027:00:00:00 +0000",
    )
    logs = read(line() + "".join(line(agent=PERSON, time=time) for time in times), "")
    assert logs.days == [date(2027, 2, 28), DAY, date(2027, 3, 5)]
    assert [(file.format, file.broken) for file in logs.files] == [("combined", 1), (None, 0)]


def test_bytes_that_are_not_utf8_are_kept_as_escapes():
    logs = read(line("/я").encode("windows-1251") + line("/я").encode())
    assert visits(logs.hits) == {("google", "/%FF"): 1, ("google", "/%D1%8F"): 1}


def test_iis_may_change_its_columns_midway():
    later = "#Fields: date time cs(User-Agent) cs-uri-stem\n2027-03-01 23:31:00 Googlebot/2.1 /b\n"
    logs = read(IIS + FORMATS["iis"][2](GOOGLE) + later + "cut\n")
    assert visits(logs.hits) == {("google", PAGE): 1, ("google", "/b"): 1}
    assert logs.files[0].first_broken == 6


def test_the_site_settles_the_scheme_behind_a_proxy():
    text = "example.com:80 " + line("/a") + "example.com:80 " + line("/b", status=301)
    text += "пример.рф:8080 " + line("/c", address="2001:db8::1")
    assert read(text).hits["url"].to_list() == [
        "https://example.com/a",
        "http://example.com/b",
        "https://xn--e1afmkfd.xn--p1ai/c",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "url,status\nhttps://example.com/,indexed\n",
        '{"url": "https://example.com/", "timestamp": "2027-03-01T10:00:00Z", "status": 200}\n',
        f"url,agent,time\nhttps://example.com/,{GOOGLE},{LOCAL}\n",
        b"PK\x03\x04\xff\x00",
    ],
)
def test_a_table_is_no_log(text):
    assert not is_access_log(write("access.log", text))


@pytest.mark.parametrize(
    "text",
    [
        line().split(' "-"')[0],
        '{"ClientRequestURI": "/", "EdgeStartTimestamp": 1800000000}',
        "#Fields: date time cs-uri-stem\n2027-03-01 10:00:00 /\n",
    ],
)
def test_a_log_with_no_user_agent_is_refused_and_not_read_as_no_visits(text):
    with pytest.raises(SourceError, match="access log with no user agent"):
        read(text)
    assert is_access_log("access.log.0")


PREFIXES = json.dumps(
    {
        "creationTime": "2027-01-01T15:46:03.000000",
        "prefixes": [
            {"ipv4Prefix": "192.0.2.0/25\u200b"},
            {"ipv4Prefix": "192.0.2.16/28"},
            {"ipv6Prefix": "2001:db8:1::/64"},
        ],
    },
    ensure_ascii=False,
)


@pytest.mark.parametrize("is_url", [False, True])
def test_ranges_remove_impostors_of_their_own_crawler_only(site, is_url):
    site.routes["/ranges.json"] = PREFIXES
    place = f"{site.url}ranges.json" if is_url else write("ranges.json", PREFIXES)
    real = ("192.0.2.0", "192.0.2.127", "2001:db8:1::5", "::ffff:192.0.2.9")
    text = "".join(line("/real", address=address) for address in real)
    text += "".join(line("/fake", address=each) for each in ("192.0.2.128", "2001:db8:2::5"))
    text += line("/real", YANDEX, "198.51.100.1")
    logs = read(text, ranges=[place])
    assert visits(logs.hits) == {("google", "/real"): 4, ("yandex", "/real"): 1}
    assert logs.impostors == 2
    # An import without the list neither hides the impostors nor brings them back.
    unchecked = read(text).hits
    assert visits(merge([unchecked, logs.hits, unchecked])) == visits(logs.hits)
    assert visits(read(text, ranges=[f"yandex={place}"]).hits).keys() == {
        ("google", "/real"),
        ("google", "/fake"),
    }


def test_ranges_that_cannot_be_read_stop_the_import(site):
    with pytest.raises(SourceError, match="holds no address range"):
        read_ranges(write("ranges.json", "<html>12:30:45</html>"))
    with pytest.raises(SourceError, match="404"):
        read_ranges(f"{site.url}gone.json")


def test_an_empty_file_is_a_log_only_by_its_name():
    assert is_access_log(write("access.log.1", ""))
    assert not is_access_log(write("blog.csv", ""))
    assert not is_access_log("-")


def test_a_log_of_a_proxys_addresses_is_not_read_as_no_visits():
    text = "".join(line(f"/{n}", address="10.0.0.1") for n in range(100))
    with pytest.raises(SourceError, match=r"None of the crawlers' 100 requests.*behind a proxy"):
        read(text, ranges=[write("ranges.json", PREFIXES)])
