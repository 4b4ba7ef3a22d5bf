"""Django's settings, from the environment variables that docs/settings.md lists."""

import os
from datetime import timedelta
from pathlib import Path
from zlib import crc32

from evalsite import environment
from evalsite.environment import find_home, secret_key

HOME = find_home()
GRADER = os.environ.get("EVALSITE_GRADER", "")
_public = environment.public_url()
PUBLIC_URL = _public.geturl()
BROKER_URL = environment.broker_url()
CELERY_APP = "evalsite.celery.app"

_database = environment.database(str(HOME / "evalsite.sqlite3"))
_team = not _database["ENGINE"].endswith("sqlite3")
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DEBUG = False
SECRET_KEY = os.environ.get("EVALSITE_SECRET_KEY") or secret_key(HOME)
# A team's hosts each have a home, so a server takes its key from the database as it starts.
SHARE_SECRET_KEY = _team and not os.environ.get("EVALSITE_SECRET_KEY")

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _host := _public.hostname:
    ALLOWED_HOSTS.append(f"[{_host}]" if ":" in _host else _host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

HEALTH_PATH = "/health"
# A team's server asks for HTTPS unless its address says otherwise. A proxy in front provides it.
if _public.scheme == "https" or (_team and not PUBLIC_URL):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = _public.netloc
    # With no address to redirect to, `TransportMiddleware` refuses plain HTTP instead.
    SECURE_REDIRECT_EXEMPT = [f"^{HEALTH_PATH[1:]}/?$" if PUBLIC_URL else ""]
    SECURE_HSTS_SECONDS = int(timedelta(days=180).total_seconds())
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Browsers keep cookies by host, whatever the port, so each installation names its own.
_installation = PUBLIC_URL or str([_database.get(part) for part in ("HOST", "PORT", "NAME")])
SESSION_COOKIE_NAME = f"sessionid-{crc32(_installation.encode()):08x}"
CSRF_COOKIE_NAME = SESSION_COOKIE_NAME.replace("sessionid", "csrftoken")
SESSION_COOKIE_AGE = CSRF_COOKIE_AGE = int(timedelta(days=14).total_seconds())

DATA_UPLOAD_MAX_MEMORY_SIZE = 50_000_000
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
DATA_UPLOAD_MAX_NUMBER_FILES = 500

INSTALLED_APPS = [
    "evalsite",
    "judges.library",
    "runs.accounts",
    "runs.suites",
    "runs.solvers",
    "runs.results",
    "runs.review",
    "runs.execution",
    "runs.alerts",
    "runs.web",
    "runs.idempotency",
    # Finds admin modules when the URLs load, so that commands do not pay for them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "axes",
]

MIDDLEWARE = [
    "runs.web.middleware.transport.TransportMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "runs.web.middleware.limits.RateLimitMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "runs.web.middleware.limits.UploadLimitMiddleware",
    "runs.web.middleware.session.OpenPageMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "runs.web.middleware.act_once.ActOnceMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "runs.web.middleware.refusals.RefusalMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "evalsite.urls"
CSRF_FAILURE_VIEW = "runs.web.middleware.session.csrf_failure"

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]

# By name and address together: an office shares one address, and a name is easy to guess.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_CALLABLE = "runs.web.sign_in.locked_out"
AXES_USERNAME_CALLABLE = "runs.web.sign_in.name_tried"
AXES_USERNAME_FORM_FIELD = "username"
# A password is sometimes typed where the name belongs.
AXES_SENSITIVE_PARAMETERS = ["username"]
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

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
            ],
            "builtins": [
                "django.templatetags.static",
                *(f"runs.web.templatetags.{n}" for n in ("charts", "outputs", "result", "ui")),
            ],
        },
    }
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
# Only these are always asked for by a stamped address: style sheets name the others directly.
WHITENOISE_IMMUTABLE_FILE_TEST = r"^/static/(css|js|django_htmx)/"
WHITENOISE_MAX_AGE = 3600
MEDIA_ROOT = HOME / "files"
# On PostgreSQL, workers may be on hosts that share no disk.
_storage = (
    "runs.suites.databases.storage.DatabaseStorage"
    if _team
    else "django.core.files.storage.FileSystemStorage"
)
STORAGES = {
    "default": {"BACKEND": _storage},
    "staticfiles": {"BACKEND": "runs.web.rendering.StampedStorage"},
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
