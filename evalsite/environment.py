"""What the environment names: the home folder, and the URLs of the server, database and broker.

An error names its variable and never repeats its value.
"""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlencode, urlsplit

import dj_database_url
import platformdirs

from judges.core.errors import BadInput
from judges.core.paths import typed_path

# Every large table is read through an index. With statistics that are missing, or older than a run,
# the planner would scan whole tables instead. No query is long enough to repay compiling it or
# starting more processes for it.
_PLANNING = (
    "-c enable_seqscan=off -c random_page_cost=1.1 -c jit=off -c max_parallel_workers_per_gather=0"
)
_ENCODING = "Percent-encode any / ? # or @ in the password."


def find_home() -> Path:
    """The home, created private to its user on first use."""
    named = os.environ.get("EVALSITE_HOME")
    home = typed_path(named) if named else platformdirs.user_data_path("evalsite")
    if not (home / "secret-key").exists():
        home.mkdir(parents=True, exist_ok=True)
        home.chmod(0o700)
    return home.resolve()


def secret_key(home: Path) -> str:
    """The home's key, generated once however many processes start together."""
    path = home / "secret-key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=home) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            path.hardlink_to(draft.name)
    return path.read_text()


def public_url() -> SplitResult:
    """Where people reach the dashboard; every part is empty if that is not stated."""
    form = "https://HOST or http://HOST:PORT, with no path."
    url = _url("EVALSITE_URL", ("http", "https"), form)
    if url.scheme and (not url.hostname or "@" in url.netloc or url.path.strip("/") or url.query):
        raise BadInput(f"EVALSITE_URL must have the form {form}")
    # A browser leaves the usual port out of the origin that it sends.
    usual = ":443" if url.scheme == "https" else ":80"
    return url._replace(netloc=url.netloc.lower().removesuffix(usual), path="")


def broker_url() -> str:
    form = f"redis://:PASSWORD@HOST:PORT/NUMBER. {_ENCODING}"
    url = _url("EVALSITE_BROKER_URL", ("redis", "rediss", "redis+socket"), form)
    number = url.path.strip("/") or "0"
    if url.scheme in ("redis", "rediss") and not (url.hostname and number.isdecimal()):
        raise BadInput(f"EVALSITE_BROKER_URL must have the form {form}")
    if url.scheme != "rediss":
        return _value("EVALSITE_BROKER_URL")
    # Unless it is told to, kombu checks neither the server's certificate nor its name.
    tls = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"} | dict(parse_qsl(url.query))
    if tls["ssl_cert_reqs"] not in ("required", "CERT_REQUIRED", "none", "CERT_NONE"):
        raise BadInput("In EVALSITE_BROKER_URL, ssl_cert_reqs must be required or none.")
    return url._replace(query=urlencode(tls)).geturl()


def database(default_file: str) -> dict[str, Any]:
    """Django's entry for the database: PostgreSQL, or SQLite in the file given or the default."""
    form = f"postgresql://USER:PASSWORD@HOST:PORT/NAME. {_ENCODING}"
    _url("EVALSITE_DATABASE_URL", ("postgresql", "postgres", "sqlite"), form)
    given = _value("EVALSITE_DATABASE_URL") or "sqlite://:memory:"
    entry: dict[str, Any] = dict(
        dj_database_url.parse(given, conn_max_age=None, conn_health_checks=True)
    )
    if not entry["NAME"]:
        raise BadInput(f"EVALSITE_DATABASE_URL names no database. It has the form {form}")
    if not entry["ENGINE"].endswith("sqlite3"):
        usual = {"connect_timeout": 10, "options": _PLANNING}
        return entry | {"OPTIONS": usual | _known(entry.get("OPTIONS", {}))}
    if not Path(entry["NAME"]).parent.is_dir():
        raise BadInput("EVALSITE_DATABASE_URL names a file in a folder that does not exist.")
    return entry | {
        "NAME": default_file if entry["NAME"] == ":memory:" else entry["NAME"],
        "OPTIONS": {
            # A deferred transaction that later writes fails at once instead of waiting its turn.
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA synchronous=FULL; PRAGMA cache_size=-16000",
        },
    }


def _known(options: dict[str, Any]) -> dict[str, Any]:
    # Only a process on PostgreSQL pays for this import, and it would anyway.
    from psycopg.pq import Conninfo

    if options.keys() - {option.keyword.decode() for option in Conninfo.parse(b"")}:
        raise BadInput("EVALSITE_DATABASE_URL has an option after the ? that libpq does not know.")
    return options


def _value(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _url(variable: str, schemes: tuple[str, ...], form: str) -> SplitResult:
    if not (text := _value(variable)):
        return urlsplit("")
    try:
        url = urlsplit(text)
        # An @ past the host means that a password was cut short, and its rest would be shown.
        whole = "@" not in (url.path or url.query) and "#" not in text
        if url.scheme in schemes and "://" in text and url.port != 0 and whole:
            return url
    except ValueError:
        pass
    raise BadInput(f"{variable} must have the form {form}")
