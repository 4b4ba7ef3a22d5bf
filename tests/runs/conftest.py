import re

import jsonschema
import pytest
from django.test import Client

from runs.accounts import tokens
from runs.api import site
from tests.support.builtins import copy_builtins


class Api:
    """Calls the API as a person, and holds each answer to its status and its documented shape."""

    def __init__(self, user):
        self.secret = tokens.create(user, "test")[1]
        self.client = Client(enforce_csrf_checks=True, HTTP_AUTHORIZATION=f"Bearer {self.secret}")

    def get(self, path, status=200, **query):
        return self.checked(self.client.get(f"/api/v1/{path}", query), status)

    def post(self, path, body="", status=200, key=""):
        headers = {"Idempotency-Key": key}
        sent = self.client.post(f"/api/v1/{path}", body, "application/json", headers=headers)
        return self.checked(sent, status)

    def upload(self, path, status=201, key="", **parts):
        sent = self.client.post(f"/api/v1/{path}", parts, headers={"Idempotency-Key": key})
        return self.checked(sent, status)

    def refusal(self, path, body, status=400, **options):
        return self.post(path, body, status, **options)["error"]

    def everything(self, path, **query):
        page = self.get(path, **query)
        items = page["items"]
        while page["next"]:
            page = self.checked(self.client.get(page["next"]), 200)
            items += page["items"]
        return items

    def checked(self, response, status):
        assert response.status_code == status, response.getvalue()
        if response["Content-Type"] != "application/json" or response.streaming:
            assert status < 400
            return response.getvalue().decode()
        if status >= 400:
            assert list(response.json()) == ["error"]
        elif schema := _documented(response):
            jsonschema.Draft202012Validator(schema).validate(response.json())
        return response.json()


def _documented(response):
    request, document = response.wsgi_request, site.openapi()
    for path, methods in document["paths"].items():
        if re.fullmatch(re.sub(r"\{\w+\}", r"\\d+", path), request.path):
            answer = methods[request.method.lower()]["responses"][str(response.status_code)]
            schema = answer["content"]["application/json"]["schema"]
            return schema | {"components": document["components"]}
    return None


@pytest.fixture
def api_of():
    return Api


@pytest.fixture
def api(editor):
    copy_builtins()
    return Api(editor)


@pytest.fixture
def already_prepared(monkeypatch):
    """Commands use the test's database as it is, without making an installation ready."""
    monkeypatch.setattr("evalsite.commands.shared.base.prepare", lambda: None)
