"""PostgreSQL URLs, with their passwords kept apart, and the guard on Evalsite's own database."""

import re
from pathlib import Path
from urllib.parse import parse_qsl, quote, unquote, urlencode

from django.db import connection

from judges.core.errors import BadDatabase, BadInput

PLACEHOLDER = "{database}"

_URL = re.compile(
    r"postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?"
    r"(?P<host>[^@/?]*)(?:/(?P<name>[^@?]*))?(?:\?(?P<query>[^@]*))?",
    re.IGNORECASE,
)
_OWN = "Evalsite's own database cannot be a suite's database."


def is_url(location: str) -> bool:
    return "://" in location or "password=" in location


def split_password(url: str) -> tuple[str, str]:
    """The URL as it may be shown, and its password. No error repeats either."""
    parts = _URL.fullmatch(url.strip())
    if not parts or not url.strip().isprintable():
        raise BadInput("A database URL has the form postgresql://USER:PASSWORD@HOST:PORT/NAME.")
    options = dict(parse_qsl(parts["query"] or ""))
    password = options.pop("password", unquote(parts["password"] or ""))
    name = options.pop("dbname", unquote(parts["name"] or "")) or PLACEHOLDER
    if any("password" in option or "secret" in option for option in options):
        raise BadInput("A database URL may hold no secret but the user's password.")
    _check_name(name)
    _check_ports(parts["host"], options.get("port", ""))
    user = f"{quote(unquote(parts['user']), safe='')}@" if parts["user"] else ""
    query = f"?{urlencode(options, quote_via=quote)}" if options else ""
    return f"postgresql://{user}{parts['host']}/{quote(name, safe='{}')}{query}", password


def for_case(url: str, name: str) -> str:
    """A URL from `split_password`, with a case's database name in it if it takes one."""
    if PLACEHOLDER in url and not name:
        raise BadDatabase("Neither the database URL nor this case names a database.")
    url = url.replace(PLACEHOLDER, quote(name, safe=""))
    _check_name(database_name(url))
    return url


def with_password(url: str, password: str) -> str:
    if not password:
        return url
    user, _, rest = url.removeprefix("postgresql://").rpartition("@")
    return f"postgresql://{user}:{quote(password, safe='')}@{rest}"


def database_name(url: str) -> str:
    return unquote(url.partition("?")[0].rpartition("/")[2])


def check_not_own(path: Path) -> None:
    own = Path(str(connection.settings_dict["NAME"]))
    if connection.vendor == "sqlite" and own.is_file() and path.exists() and path.samefile(own):
        raise BadDatabase(_OWN)


def _check_ports(hosts: str, option: str) -> None:
    ports = [host.rpartition("]")[2].partition(":")[2] for host in hosts.split(",")]
    for port in filter(None, [*ports, *option.split(",")]):
        # Not repeated in the message: in a URL that lacks its @, this is the password.
        if not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 65_536):
            raise BadInput("The port in a database URL must be a number from 1 to 65535.")


def _check_name(name: str) -> None:
    # One server has many addresses, so the name alone decides. It reads only 63 bytes of a name.
    own = str(connection.settings_dict["NAME"])
    if connection.vendor == "postgresql" and name.encode()[:63] == own.encode()[:63]:
        raise BadDatabase(f"{_OWN} A database of that name is refused on any server.")
