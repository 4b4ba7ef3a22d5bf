from pathlib import Path

import pytest
from django.conf import settings as stated
from django.core.files.uploadedfile import SimpleUploadedFile

from runs.accounts import tokens
from runs.suites import limits
from runs.web.middleware import limits as middleware

API = "/api/v1/runs"


@pytest.fixture
def clock(monkeypatch):
    """Small allowances, on a clock that moves only when told to."""

    class Clock:
        now = 100.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(middleware, "time", made := Clock())
    monkeypatch.setattr(middleware, "SIGNED_IN", 5)
    monkeypatch.setattr(middleware, "STRANGERS", 3)
    return made


def bearer(secret):
    return {"Authorization": f"Bearer {secret}"}


def test_a_flood_is_refused_without_a_query_until_its_window_ends(
    clock, client_of, viewer, django_assert_num_queries
):
    session = client_of(viewer)
    assert {session.get("/suites/").status_code for _ in range(6)} == {200}
    clock.now += 4
    with django_assert_num_queries(0):
        refusal = session.get("/suites/")
    assert (refusal.status_code, refusal["Retry-After"]) == (429, "6")
    assert refusal.text == "The limit is 5 requests in 10 s. Try again in 6 s."
    assert session.get("/health/").status_code != 429
    clock.now += 6
    assert session.get("/suites/").status_code == 200


def test_made_up_tokens_share_their_address_and_spare_real_ones(clock, client, viewer):
    real = bearer(tokens.create(viewer, "ci")[1])
    assert client.get(API, headers=real).status_code == 200
    answers = [client.get(API, headers=bearer(f"evs_{n}")) for n in range(3)]
    assert [answer.status_code for answer in answers] == [401, 401, 429]
    assert "3 requests in 10 s" in answers[-1].json()["error"]
    assert client.get(API, headers=real).status_code == 200
    assert client.get("/sign-in/", HTTP_X_FORWARDED_FOR="192.0.2.7", secure=True).status_code == 200


def test_a_body_is_refused_by_its_stated_length(client, client_of, editor):
    over = {"content_type": "text/plain", "CONTENT_LENGTH": limits.UPLOAD_BYTES + 1}
    assert "2,000 MB" in client_of(editor).post("/runs/new/", "", **over).text
    assert "2,000 MB" in client.post(API, "", **over).json()["error"]
    stranger = client.post("/sign-in/", "", **over | {"CONTENT_LENGTH": 2 * limits.MEGABYTE})
    assert (stranger.status_code, stranger.text) == (413, "Sign in, then send this again.")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lambda: {"name": "x" * 2 * limits.MEGABYTE}, "1 MB besides its files"),
        (lambda: {"name": ["x"] * 10_002}, "10,000 fields"),
        (lambda: {"file": [SimpleUploadedFile("a", b"a") for _ in range(501)]}, "500 files"),
    ],
)
def test_a_form_past_a_limit_is_told_which(client_of, editor, settings, data, cause):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = limits.MEGABYTE
    session = client_of(editor)
    session.handler.enforce_csrf_checks = True
    session.get("/runs/new/")
    refusal = session.post("/runs/new/", data())
    assert refusal.status_code == 413
    assert cause in refusal.text


def test_every_limit_on_requests_is_stated():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    figures = [
        f"{middleware.SIGNED_IN:,} in {middleware.WINDOW_SECONDS} seconds",
        f"{middleware.STRANGERS:,} in {middleware.WINDOW_SECONDS} seconds",
        f"| {limits.megabytes(middleware.STRANGER_BYTES)} |",
        limits.megabytes(stated.DATA_UPLOAD_MAX_MEMORY_SIZE),
        f"{stated.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields",
        f"{stated.DATA_UPLOAD_MAX_NUMBER_FILES:,} files",
    ]
    assert [figure for figure in figures if figure not in page] == []
