"""Values as SQL text."""

from typing import Any


def literal(value: Any) -> str:
    """An untyped literal, which DuckDB and PostgreSQL convert to the type that its place needs."""
    if value is None:
        return "NULL"
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return "'" + text.replace("'", "''") + "'"
