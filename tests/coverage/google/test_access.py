import base64
import json
import stat
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding
from support import BASE, write
from support.google import PROPERTY, ROBOT, inspect, private_key

import sitemapkit
from sitemapkit.demo.google import refusal

READ_ONLY = "https://www.googleapis.com/auth/webmasters.readonly"
INSPECT = ("inspect", "public", "--budget", 5, "--store", "store.db")
KEY = ("--credentials", "key.json")
pytestmark = pytest.mark.usefixtures("tree")


def test_a_key_signs_a_request_for_the_read_only_scope(google):
    inspect(google, 3)
    [grant] = google.grants
    signed, _, signature = grant["assertion"].rpartition(".")
    private_key().public_key().verify(
        base64.urlsafe_b64decode(signature + "=="),
        signed.encode(),
        padding.PKCS1v15(),
        hashes.SHA256(),
    )
    assert set(google.tokens.values()) == {READ_ONLY}


def test_credentials_come_from_the_variable_and_never_from_gcloud(google, cli, monkeypatch):
    write("gcloud/application_default_credentials.json", json.dumps(google.login()))
    monkeypatch.setenv("CLOUDSDK_CONFIG", "gcloud")
    result = cli(*INSPECT)
    assert (result.exit_code, google.grants) == (2, [])
    assert "sitemapkit login" in result.stderr
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "key.json")
    assert cli(*INSPECT).exit_code == 0


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("secret words", "not a JSON file"),
        ('{"installed": {}}', "sitemapkit login"),
        ('{"type": "external_account"}', "neither"),
        ('{"private_key": "secret words", "client_email": "a@example.com"}', "damaged"),
        ('{"refresh_token": "secret words"}', "damaged"),
    ],
)
def test_a_wrong_file_is_named_and_not_shown(google, cli, content, remedy):
    result = cli(*INSPECT, "--credentials", write("wrong.json", content))
    assert result.exit_code == 2
    assert "wrong.json" in result.stderr
    assert remedy in result.stderr
    assert "secret" not in result.stderr


def test_a_key_pasted_in_place_of_its_path_is_not_echoed(google, cli):
    result = cli(*INSPECT, "--credentials", '{"private_key": "secret words"}')
    assert result.exit_code == 2
    assert "secret" not in result.stderr


@pytest.mark.parametrize(
    ("where", "reply", "remedy"),
    [
        ("/v", refusal(403, "It is disabled.", "SERVICE_DISABLED"), "press Enable"),
        ("/v", refusal(403, "The API requires a quota project."), "set-quota-project"),
        ("/v", refusal(401, "Invalid credentials."), "add a JSON key"),
        ("/token", (400, {"error": "invalid_grant"}), "add a JSON key"),
    ],
)
@pytest.mark.parametrize("site", [(), ("--site", PROPERTY)])
def test_each_refusal_says_what_to_do(google, cli, where, reply, remedy, site):
    google.trouble = lambda path, _: reply if where in path else None
    result = cli(*INSPECT, *KEY, *site)
    assert result.exit_code == 2
    assert remedy in result.stderr


def test_an_expired_login_says_to_log_in_again(google, cli):
    google.trouble = lambda *_: (400, {"error": "invalid_grant"})
    result = cli(*INSPECT, "--credentials", write("login.json", json.dumps(google.login())))
    assert result.exit_code == 2
    assert "`sitemapkit login` again" in result.stderr


@pytest.mark.parametrize("command", [INSPECT, ("status", "public"), ("submit", "public")])
@pytest.mark.parametrize("site", [(), ("--site", PROPERTY)])
def test_an_account_that_was_not_added_is_named(google, cli, command, site):
    google.sites = {}
    result = cli(*command, *KEY, *site)
    assert result.exit_code == 2
    assert ROBOT in result.stderr
    assert "Users and permissions" in result.stderr


@pytest.mark.parametrize("site", [BASE, "example.com", "https://www.example.com/"])
def test_a_wrong_form_of_property_is_answered_with_the_right_one(google, cli, site):
    result = cli(*INSPECT, *KEY, "--site", site)
    assert result.exit_code == 2
    assert PROPERTY in result.stderr


def test_the_property_is_looked_up_among_the_verified_ones(google):
    google.sites = {
        "sc-domain:ample.com": "siteOwner",
        f"{BASE}blog/": "siteOwner",
        PROPERTY: "siteUnverifiedUser",
        BASE: "siteFullUser",
    }
    assert inspect(google, 1).site == BASE


def test_a_token_that_expires_during_a_run_is_renewed_once(google):
    def expire(path, _):
        if len(google.inspected) == 10:
            google.tokens.pop("sample-token-1", None)

    google.trouble = expire
    result = inspect(google, 30, workers=1)
    assert (result.answered, result.failed, len(google.grants)) == (29, 0, 2)


@pytest.mark.parametrize("submit", [False, True])
def test_login_stores_a_private_file_that_later_commands_use(google, monkeypatch, submit):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")  # the fake has no TLS
    client = google.login() | {"auth_uri": f"{google.url}consent"}
    scopes = []

    def consent(url):
        query = dict(parse_qsl(urlsplit(url).query))
        scopes.append(query["scope"])
        back = f"{query['redirect_uri']}?code=granted&state={query['state']}"
        threading.Thread(target=httpx2.get, args=(back,)).start()

    path = write("client.json", json.dumps({"installed": client}))
    result = sitemapkit.login(path, submit=submit, visit=consent)
    assert scopes == [READ_ONLY.removesuffix(".readonly") if submit else READ_ONLY]
    assert result.path.is_relative_to(Path.cwd())
    assert stat.S_IMODE(result.path.stat().st_mode) == 0o600
    assert inspect(google, 2, credentials=None).answered == 2


@pytest.mark.parametrize("arguments", [(), ("key.json",)])
def test_login_without_a_client_says_where_to_get_one(google, cli, arguments):
    result = cli("login", *arguments)
    assert result.exit_code == 2
    assert "Desktop app" in result.stderr


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    ("base", "listed"),
    [
        ("https://пример.рф/", "https://пример.рф/"),
        ("https://пример.рф/", "sc-domain:пример.рф"),
        ("https://example.com/чай/", "https://example.com/чай/"),
        ("https://مثال.إختبار/", "https://\u202bمثال.إختبار\u202c/"),
    ],
)
def test_a_property_in_unicode_is_found_and_sent_as_google_spells_it(google, base, listed, given):
    sitemapkit.build([f"{base}p/{n}" for n in range(5)], base_url=base, out="unicode")
    google.sites = {"android-app://com.example/": "siteOwner", listed: "siteOwner"}
    site = listed.replace("\u202b", "").replace("\u202c", "") if given else None
    result = inspect(google, 5, "unicode", site=site)
    assert (result.site, result.answered, result.outside) == (listed, 5, 0)


@pytest.mark.parametrize(("owned", "restricted"), [(PROPERTY, BASE), (BASE, PROPERTY)])
def test_submit_picks_the_property_that_the_account_may_submit_to(google, owned, restricted):
    google.sites = {owned: "siteOwner", restricted: "siteRestrictedUser"}
    result = sitemapkit.submit("public", credentials="key.json", clock=google.clock)
    assert (result.site, {step.action for step in result.steps}) == (owned, {"submit"})
