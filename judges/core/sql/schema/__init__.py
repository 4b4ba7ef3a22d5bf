"""Tables, their columns' types and their constraints, whichever engine or DDL they came from."""

import re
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


FAMILIES = {
    Kind.INTEGER: r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?|(small|big)?serial",
    Kind.DECIMAL: r"decimal|numeric|number",
    Kind.FLOAT: r"real|float\d*|double( precision)?",
    Kind.TEXT: r"text|string|n?(var|bp)?char|character( varying)?",
    Kind.BOOLEAN: r"bool(ean)?",
    Kind.DATE: r"date",
    Kind.TIME: r"time(tz| with(out)? time zone)?",
    Kind.TIMESTAMP: r"datetime|timestamp(tz|_[mn]?s| with(out)? time zone)?",
}
# SQLite's own rules, in its order.
AFFINITIES = {
    Kind.INTEGER: "int",
    Kind.TEXT: "char|clob|text",
    Kind.OTHER: "blob|^$|^any$",
    Kind.FLOAT: "real|floa|doub",
}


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


def kind_of(type_name: str) -> Kind:
    bare = re.sub(r"\s*\([\d, ]*\)", "", type_name.strip().lower())
    return next((kind for kind, names in FAMILIES.items() if re.fullmatch(names, bare)), Kind.OTHER)


def affinity_of(type_name: str) -> Kind:
    name = type_name.lower()
    return next((kind for kind, part in AFFINITIES.items() if re.search(part, name)), Kind.DECIMAL)
