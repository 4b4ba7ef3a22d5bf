"""Django's settings, from the environment variables that docs/settings.md lists."""

import os
from pathlib import Path
from typing import Any

import dj_database_url

from evalsite.home import find_home, secret_key

HOME = find_home()
GRADER = os.environ.get("EVALSITE_GRADER", "")
PUBLIC_URL = os.environ.get("EVALSITE_URL", "").rstrip("/")
BROKER_URL = os.environ.get("EVALSITE_BROKER_URL", "")
CELERY_APP = "evalsite.celery.app"

DEBUG = False
SECRET_KEY = os.environ.get("EVALSITE_SECRET_KEY") or secret_key(HOME)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

_database: dict[str, Any] = dict(
    dj_database_url.parse(
        os.environ.get("EVALSITE_DATABASE_URL") or "sqlite://:memory:",
        conn_max_age=None,
        conn_health_checks=True,
    )
)
if _database["ENGINE"].endswith("sqlite3"):
    if _database["NAME"] == ":memory:":
        _database["NAME"] = str(HOME / "evalsite.sqlite3")
    _database["OPTIONS"] = {
        # A deferred transaction that later writes fails at once instead of waiting its turn.
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16000",
    }
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "evalsite",
    "judges.library",
    "runs.accounts",
    "runs.suites",
    "runs.solvers",
    "runs.results",
    "runs.review",
    "runs.execution",
    "runs.web",
    # Finds admin modules when the URLs load, so that commands do not pay for them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "runs.web.uploads.UploadLimitMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "runs.web.refusals.RefusalMiddleware",
]
ROOT_URLCONF = "evalsite.urls"

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

# A wheel holds the templates and static files inside the package; a checkout, beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

FORM_RENDERER = "runs.web.rendering.FormRenderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
MEDIA_ROOT = HOME / "files"
# On PostgreSQL, workers may be on hosts that share no disk.
_storage = (
    "django.core.files.storage.FileSystemStorage"
    if _database["ENGINE"].endswith("sqlite3")
    else "runs.suites.databases.storage.DatabaseStorage"
)
STORAGES = {
    "default": {"BACKEND": _storage},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": HOME / "cache",
        "OPTIONS": {"MAX_ENTRIES": 2000},
    }
}

USE_I18N = False
TIME_ZONE = "UTC"

# The command sets logging up; a script that imports Evalsite keeps its own.
LOGGING_CONFIG = None
