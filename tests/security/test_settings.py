"""What the variables make of the settings, and of the answers to real requests."""

import io
import os
import runpy
from importlib.util import find_spec

import pytest
from django.core.management import call_command
from django.test import Client

from judges.core.errors import BadInput
from runs.accounts import links
from runs.accounts.signing import share_secret_key

TEAM = {
    "EVALSITE_DATABASE_URL": "postgresql://ann:s3cret@127.0.0.1:9/evals",
    "EVALSITE_BROKER_URL": "redis://:s3cret@127.0.0.1:9/0",
}
PUBLIC = {"EVALSITE_URL": "https://Evals.test:443/"}
PROXIED = {"HTTP_HOST": "evals.test", "HTTP_X_FORWARDED_PROTO": "https", "REMOTE_ADDR": "10.0.0.2"}
ABOUT_REQUESTS = ("SECURE_", "SESSION_", "CSRF_", "PUBLIC_URL", "ALLOWED_HOSTS", "SECRET", "SHARE_")


@pytest.fixture
def configure(settings, monkeypatch, tmp_path):
    """Reads the settings as a process with these variables would, and serves by them."""

    def apply(variables, home="home"):
        given = {"EVALSITE_HOME": str(tmp_path / home)} | variables
        with monkeypatch.context() as patch:
            patch.setattr(os, "environ", given)
            found = runpy.run_path(find_spec("evalsite.settings").origin)
        for name in ("SECURE_SSL_REDIRECT", "SESSION_COOKIE_SECURE", "CSRF_COOKIE_SECURE"):
            found.setdefault(name, False)
        for name, value in found.items():
            if name.startswith(ABOUT_REQUESTS):
                setattr(settings, name, value)
        return found

    return apply


def session_cookie(settings, user, **request):
    answer = Client().get(f"/sign-in/{links.issue(user)}/", **request)
    return answer.cookies[settings.SESSION_COOKIE_NAME]


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("EVALSITE_DATABASE_URL", "host=db password=s3cret"),
        ("EVALSITE_DATABASE_URL", "mysql://ann:s3cret@db.test/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:s3cret@db.test"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:s3cret@db.test:port/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:12/s3cret@db.test/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:12?s3cret@db.test/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:s3cret#1@db.test/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:s3cret@[db/evals"),
        ("EVALSITE_DATABASE_URL", "postgresql://ann:s3cret@db.test/evals?ssl=true"),
        ("EVALSITE_DATABASE_URL", "sqlite:////no/such/folder/evals.sqlite3"),
        ("EVALSITE_BROKER_URL", ":s3cret@queue.test:6379"),
        ("EVALSITE_BROKER_URL", "redis://:s3cret/1@queue.test/0"),
        ("EVALSITE_BROKER_URL", "redis://ann:12?s3cret@queue.test/0"),
        ("EVALSITE_BROKER_URL", "redis://:s3cret@queue.test/first"),
        ("EVALSITE_URL", "evals.test"),
        ("EVALSITE_URL", "https://ann:s3cret@evals.test"),
        ("EVALSITE_URL", "https://evals.test/evalsite"),
    ],
)
def test_a_bad_value_gets_one_line_that_names_its_variable(configure, variable, value):
    with pytest.raises(BadInput, match=rf"^{variable} .*\Z") as refusal:
        configure({variable: value})
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("variables", [TEAM, TEAM | PUBLIC])
def test_the_deployment_check_is_clean_in_team_mode(configure, variables):
    configure(variables)
    call_command("check", deploy=True, fail_level="DEBUG", stdout=(said := io.StringIO()))
    assert "no issues (0 silenced)" in said.getvalue()


def test_behind_https_cookies_are_secure_and_forms_work(configure, settings, viewer):
    configure(PUBLIC)
    assert session_cookie(settings, viewer, **PROXIED)["secure"]
    client = Client(enforce_csrf_checks=True, **PROXIED)
    page = client.get("/sign-in/")
    assert "max-age=15552000" in page["Strict-Transport-Security"]
    form = {"csrfmiddlewaretoken": page.context["csrf_token"]}
    assert client.post("/sign-in/", form, HTTP_ORIGIN="https://evals.test").status_code == 200
    assert client.post("/sign-in/", form, HTTP_ORIGIN="https://other.test").status_code == 403
    client.force_login(viewer, backend="django.contrib.auth.backends.ModelBackend")
    assert "Set EVALSITE_URL" in client.get("/sign-in/", HTTP_HOST="other.test").text
    assert Client().get("/suites/", HTTP_HOST="evals.test").url == "https://evals.test/suites/"


@pytest.mark.parametrize("variables", [{}, PUBLIC, TEAM])
def test_a_health_check_needs_neither_https_nor_the_name(configure, db, client, variables):
    configure(variables)
    answer = client.get("/health/", HTTP_HOST="10.0.0.7:8000", REMOTE_ADDR="10.0.0.2")
    assert (answer.status_code, answer["Content-Type"]) == (200, "application/json")


def test_a_team_server_takes_plain_http_from_afar_only_when_told_to(configure, settings, viewer):
    afar = {"HTTP_HOST": "evals.test:8000", "REMOTE_ADDR": "10.0.0.2"}
    configure(TEAM)
    assert not session_cookie(settings, viewer, **afar | {"HTTP_HOST": "localhost:8000"})["secure"]
    assert "set EVALSITE_URL" in Client().get("/sign-in/", **afar).text
    configure(TEAM | {"EVALSITE_URL": "http://evals.test:8000"})
    assert not session_cookie(settings, viewer, **afar)["secure"]


def test_a_proxy_for_https_may_be_on_another_host(configure, db, client):
    configure(PUBLIC)
    answer = client.get("/sign-in/", **PROXIED, HTTP_X_FORWARDED_FOR="198.51.100.1, 192.0.2.1")
    assert answer.wsgi_request.META["REMOTE_ADDR"] == "192.0.2.1"


def test_installations_on_one_machine_have_cookies_of_their_own(configure):
    first, second = configure({}, "first"), configure({}, "second")
    assert first["SESSION_COOKIE_NAME"] != second["SESSION_COOKIE_NAME"]
    assert first["CSRF_COOKIE_NAME"] != second["CSRF_COOKIE_NAME"]


def test_a_teams_hosts_accept_each_others_sessions(configure, viewer):
    browser = Client(HTTP_HOST="localhost")
    configure(TEAM, "first")
    share_secret_key()
    browser.get(f"/sign-in/{links.issue(viewer)}/")
    configure(TEAM, "second")
    share_secret_key()
    assert browser.get("/suites/").status_code == 200


def test_a_key_that_is_given_is_the_one_used(configure, settings, db):
    configure(TEAM)
    share_secret_key()
    configure(TEAM | {"EVALSITE_SECRET_KEY": "given"})
    share_secret_key()
    assert settings.SECRET_KEY == "given"
