"""Tables and their constraints, as the prover and the counterexample search see them."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Kind(StrEnum):
    """A column type's family; in SQLite, its affinity."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"
    OTHER = "other"


@dataclass(frozen=True, slots=True)
class Column:
    """`not_null` is declared and true of the real rows. The `seen_` fields are only observed."""

    name: str
    type: str
    kind: Kind
    not_null: bool = False
    collation: str = ""
    seen_not_null: bool = False
    seen_unique: bool = False
    seen_values: tuple[Any, ...] = ()


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Table:
    """Holds only the declared constraints that the real rows, if there are any, satisfy.

    `keys` lists the primary key first, then unique constraints; a key's columns may be NULL
    unless they are `not_null`. `view` is a view's defining query.
    """

    name: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[str, ...] = ()
    namespace: str = ""
    view: str = ""


@dataclass(frozen=True, slots=True, eq=False)
class Schema:
    """Names are spelled as the engine reports them. Hashed by identity, to key caches."""

    tables: tuple[Table, ...]
