"""What makes a suite a SQL suite: its database, its schema and its dialect."""

from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from judges.core.errors import BadInput
from runs.suites.databases.catalog import database_at
from runs.suites.models import Database, SuiteVersion

# Text is a server path or a URL, which only a local command or an admin may give.
Place = Database | str | Path | None

_SPELLINGS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}


@dataclass(frozen=True, slots=True)
class Binding:
    database: Database | None = None
    schema: Database | None = None
    dialect: str = ""

    @classmethod
    def to(
        cls, database: Place = None, schema: Place = None, dialect: str | None = ""
    ) -> "Binding":
        return cls(_stored(database, False), _stored(schema, True), _dialect(dialect or ""))

    @classmethod
    def of(cls, version: SuiteVersion) -> "Binding":
        return cls(version.database, version.schema, version.dialect)

    @property
    def is_sql(self) -> bool:
        return bool(self.database or self.schema or self.dialect)

    def over(self, older: "Binding") -> "Binding":
        """This binding, with the older one's parts where it has none."""
        return Binding(
            self.database or older.database,
            self.schema or older.schema,
            self.dialect or older.dialect,
        )


@cache
def dialects() -> list[str]:
    """sqlglot's dialects, found without the cost of importing it."""
    package = find_spec("sqlglot")
    assert package and package.origin
    modules = Path(package.origin).with_name("dialects").glob("[a-z]*.py")
    return sorted({module.stem for module in modules} - {"dialect"})


def _stored(place: Place, schema: bool) -> Database | None:
    if isinstance(place, Database):
        return place
    return database_at(place, schema=schema) if place else None


def _dialect(given: str) -> str:
    name = given.strip().lower()
    name = _SPELLINGS.get(name, name)
    if name and name not in dialects():
        raise BadInput(f"There is no SQL dialect {given!r}. Choose from {', '.join(dialects())}.")
    return name
