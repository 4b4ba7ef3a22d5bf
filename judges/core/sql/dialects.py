"""The SQL dialects, by name. Importing this does not import sqlglot."""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

from judges.core.errors import BadInput

SPELLINGS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}


@cache
def dialect_names() -> list[str]:
    package = find_spec("sqlglot")
    assert package and package.origin
    modules = Path(package.origin).with_name("dialects").glob("[a-z]*.py")
    return sorted({module.stem for module in modules} - {"dialect"})


def dialect_named(given: str) -> str:
    """sqlglot's name for a dialect, or an empty one for none. Raises `BadInput` if unknown."""
    name = given.strip().lower()
    name = SPELLINGS.get(name, name)
    if name and name not in dialect_names():
        choices = ", ".join(dialect_names())
        raise BadInput(f"There is no SQL dialect {given!r}. Choose from {choices}.")
    return name
