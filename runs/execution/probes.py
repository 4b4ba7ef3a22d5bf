"""Whether the endpoints and databases that were configured can be reached from this host."""

import socket
from pathlib import Path
from urllib.parse import urlsplit

from django.core.files.storage import default_storage

from runs.execution.outages import first_line
from runs.suites.databases import addresses, files
from runs.suites.models import Database

TIMEOUT = 2


def address_trouble(url: str) -> str:
    """Opens a connection and sends nothing, so it costs nothing."""
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    try:
        socket.create_connection((parts.hostname, port), TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        return f"Its address cannot be reached from here: {first_line(error)}."
    return ""


def server_trouble(database: Database) -> str:
    """A URL that names no database can be asked only whether its server answers."""
    import psycopg

    url = addresses.with_password(database.location, database.password)
    try:
        settings = psycopg.conninfo.make_conninfo(url, connect_timeout=TIMEOUT)
        if addresses.PLACEHOLDER not in url:
            psycopg.connect(settings).close()
        elif psycopg.pq.PGconn.ping(settings.encode()) != psycopg.pq.Ping.OK:
            return "Its server does not answer."
    except psycopg.ProgrammingError:
        return "Its URL is not valid."
    except psycopg.Error as error:
        return f"Its server cannot be used from here: {first_line(error)}"
    return ""


def files_trouble(database: Database) -> str:
    if database.location:
        return "" if Path(database.location).exists() else "It is not at its path on this host."
    for name, sha256 in database.files.items():
        if not default_storage.exists(files.stored_name(sha256)):
            return f"{name} is no longer in storage. Upload it again."
    return ""
