"""Which engine opens what. Each is imported only when a source needs it."""

from contextlib import suppress
from pathlib import Path

from judges.core.sql.engines.base import Engine
from judges.core.sql.engines.sqlite import Sqlite
from judges.core.sql.errors import Broken, Rejected, SqlError
from judges.core.sql.guard import deadline
from judges.core.sql.limits import LOAD_SECONDS
from judges.core.sql.schema import Table
from judges.core.text import UNKNOWN_ENCODING, open_text

# An engine, and constraints that its source declares but the engine does not know of.
Opened = tuple[Engine, list[Table]]


def is_url(source: str) -> bool:
    return source.startswith(("postgres://", "postgresql://"))


def read_text(path: Path) -> str:
    try:
        with open_text(path.open("rb"), newline="") as file:
            return file.read().replace("\r\n", "\n")
    except UnicodeError:
        raise Broken(UNKNOWN_ENCODING) from None


def open_source(source: str, dialect: str) -> Opened:
    if is_url(source):
        from judges.core.sql.engines.postgres import Postgres

        return Postgres(source), []
    path = Path(source)
    if path.suffix.lower() == ".sql":
        return open_script(read_text(path), dialect)
    header = b""
    if not path.is_dir():
        with path.open("rb") as file:
            header = file.read(16)
        if header == b"SQLite format 3\0":
            return Sqlite.from_file(path), []
        if header[8:12] != b"DUCK":
            raise Broken("it is not a SQLite file, a DuckDB file or a .sql script")
    from judges.core.sql.engines.duck import Duck

    return Duck.from_file(path) if header else Duck.from_folder(path), []


def open_script(text: str, dialect: str) -> Opened:
    if dialect == "sqlite":
        return Sqlite.from_script(text), []
    if dialect not in ("", "duckdb"):
        return _open_translated(text, dialect)
    from judges.core.sql.engines.duck import Duck

    try:
        return Duck.from_script([text]), []
    except Rejected as error:
        # DuckDB refuses ordinary foreign keys: to a later table, with CASCADE, or added by ALTER.
        if "references" in text.lower() and not str(error).startswith(("Constraint", "Permission")):
            with suppress(SqlError):
                return _open_translated(text, "duckdb")
        raise


def _open_translated(text: str, dialect: str) -> Opened:
    from judges.core.sql.engines.duck import Duck
    from judges.core.sql.engines.foreign_script import Script

    with deadline(LOAD_SECONDS):
        script = Script(text, dialect)
    return Duck.from_script(script.statements), script.declared.tables()
