import gc
import os
import signal
import socket
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from django.conf import settings as django_settings
from django.db.models.signals import post_migrate
from django.test import Client
from hypothesis import HealthCheck, settings

from judges.core import registry
from judges.core.children import COLLECTION_THRESHOLD
from judges.core.llm import processes
from runs.accounts.models import Role, User
from runs.suites.databases import opening
from tests.support.needs import missing

pytest_plugins = [
    "tests.support.browser",
    "tests.support.installation",
    "tests.support.launching",
    "tests.support.worker",
    "tests.support.sql",
    "tests.support.cars",
    "tests.support.dbt",
]

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
# As in the product's own processes.
gc.set_threshold(COLLECTION_THRESHOLD)
# Loading litellm takes seconds, so the processes that have it wait for the next test.
processes.IDLE_SECONDS = 3_600.0
# Roles take the place of Django's permissions, which it would write again after every test.
post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public test data."""
    folder = os.environ.get("EVALSITE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        missing("the public test data, in the folder that EVALSITE_TEST_DATA names")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_kinds_of_judge(monkeypatch):
    """A class or function that one test uses as a judge is unknown to the next."""
    monkeypatch.setattr(registry, "_registered", {})


@pytest.fixture(scope="session")
def _kept_sandbox():
    """Works as `one_use_sandbox` does, but keeps its process for the next use."""
    # pytest must be the first to import a plugin.
    from tests.support.sql import Court

    in_use = threading.Lock()

    @contextmanager
    def use():
        with in_use:
            try:
                yield court.sandbox, court.wait
            finally:
                court.wait(court.sandbox.release())

    with Court(size=1) as court:
        yield use


@pytest.fixture(autouse=True)
def _one_process_opens_databases(_kept_sandbox, monkeypatch):
    monkeypatch.setattr(opening, "one_use_sandbox", _kept_sandbox)


def _person(role):
    @pytest.fixture(name=role)
    def person(db):
        return User.objects.create_user(role, role=Role[role.upper()])

    return person


_admin, _editor, _reviewer, _viewer = map(_person, ["admin", "editor", "reviewer", "viewer"])


@pytest.fixture
def client_of():
    """Makes a test client that is signed in as a person."""

    def signed_in(user):
        client = Client()
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        return client

    return signed_in


@pytest.fixture
def closed_port():
    """A port that this test holds and nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def pytest_collection_modifyitems(config, items):
    """On the team set-up, leave out the tests that no database or broker has a part in.

    A browser's tests are of the pages' scripts. What the pages ask of the database has its own.
    """
    if django_settings.TEAM_TESTS:
        stateful = {"db", "transactional_db", "installation", "django_db_setup"}
        items[:] = [
            item
            for item in items
            if stateful.intersection(item.fixturenames) or item.get_closest_marker("django_db")
            if not (item.get_closest_marker("one_setup") or "browser" in item.fixturenames)
        ]
