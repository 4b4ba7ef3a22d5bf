"""The product's settings, on a home of their own.

With EVALSITE_TEST_POSTGRES and EVALSITE_TEST_REDIS set and EVALSITE_TEST_SETUP=team, the tests
use those servers in place of SQLite and the filesystem broker.
"""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="evalsite-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)

for _name in list(os.environ):
    if _name.startswith("EVALSITE_") and not _name.startswith("EVALSITE_TEST_"):
        del os.environ[_name]
os.environ["EVALSITE_HOME"] = _home

TEAM_TESTS = os.environ.get("EVALSITE_TEST_SETUP") == "team"
if TEAM_TESTS:
    os.environ["EVALSITE_DATABASE_URL"] = os.environ["EVALSITE_TEST_POSTGRES"]
    os.environ["EVALSITE_BROKER_URL"] = os.environ["EVALSITE_TEST_REDIS"]

from evalsite.settings import *  # noqa: E402, F403
from evalsite.settings import DATABASES  # noqa: E402

DATABASES["default"]["TEST"] = {
    "NAME": f"evalsite_test_{os.getpid()}" if TEAM_TESTS else f"{_home}/test.sqlite3"
}
if TEAM_TESTS:
    DATABASES["default"]["OPTIONS"]["options"] += " -c synchronous_commit=off"
else:
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA journal_mode=WAL"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
