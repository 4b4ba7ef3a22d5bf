"""A schema's tables and types in the prover's terms."""

import re
from functools import lru_cache
from typing import NamedTuple

from judges.core.sql.dialects import Traits
from judges.core.sql.prove.relations import Scan
from judges.core.sql.prove.terms import BIGINT, BOOLEAN, INTEGER, TEXT, UNKNOWN, integer_type
from judges.core.sql.prove.work import Abstain
from judges.core.sql.schema import Kind, Schema, Table, affinity_of

# SQLite's affinities, as far as comparisons tell them apart.
NUMERIC, TEXTUAL, BLOB, NO_AFFINITY, ANY_AFFINITY = "numeric", "text", "blob", "none", "any"

DEFAULT_NAMESPACES = ("", "main", "public")
_WIDTHS = {
    "tinyint": "tinyint", "smallint": "smallint", "int2": "smallint", "int": INTEGER,
    "int4": INTEGER, "integer": INTEGER, "serial": INTEGER, "bigint": BIGINT, "int8": BIGINT,
    "int64": BIGINT, "bigserial": BIGINT,
}  # fmt: skip
_SQLITE_TYPES = {
    Kind.INTEGER: (INTEGER, NUMERIC),
    Kind.DECIMAL: (INTEGER, NUMERIC),
    Kind.FLOAT: ("real", NUMERIC),
    Kind.TEXT: (TEXT, TEXTUAL),
}


def type_named(declared: str, traits: Traits) -> str:
    """The type of a term, outside SQLite. One without rules of its own keeps its declared name."""
    name = declared.strip().lower()
    bare = re.sub(r"\s*\(\d+\)$", "", name)
    if bare in _WIDTHS:
        return integer_type(traits, _WIDTHS[bare])
    if bare in ("text", "varchar", "character varying", "string"):
        return TEXT
    if name in ("bool", "boolean"):
        return INTEGER if traits.numeric_booleans else BOOLEAN
    nested = re.search(r"[\[<]|array|struct|map|json|variant|object|record|user", name)
    return UNKNOWN if nested else name


def sqlite_type(declared: str) -> tuple[str, str]:
    """A column's type and affinity. INTEGER and NUMERIC columns store values in the same way."""
    if declared.strip().lower() == "any":
        return UNKNOWN, ANY_AFFINITY
    return _SQLITE_TYPES.get(affinity_of(declared), (UNKNOWN, BLOB))


class Stored(NamedTuple):
    """`names` holds the columns' names as queries must spell them."""

    table: Table
    scan: Scan
    names: tuple[str, ...]
    affinities: dict[str | int, str]


class Catalog:
    def __init__(self, schema: Schema, traits: Traits) -> None:
        self.traits = traits
        self._tables: dict[str, list[Table]] = {}
        self._stored: dict[int, Stored] = {}
        for table in schema.tables:
            self._tables.setdefault(self._fold(table.name), []).append(table)

    def find(self, namespace: str, name: str) -> Stored:
        found = [table for table in self._tables.get(name, ()) if self._is_in(table, namespace)]
        if len(found) != 1:
            raise Abstain(f"names a table, {name[:60]}, that the schema does not have")
        table = found[0]
        if id(table) not in self._stored:
            self._stored[id(table)] = self._describe(table)
        return self._stored[id(table)]

    def _is_in(self, table: Table, namespace: str) -> bool:
        if table.namespace.lower() in DEFAULT_NAMESPACES:
            return namespace in ("", self._fold(table.namespace or self.traits.default_namespace))
        alone = len(self._tables[self._fold(table.name)]) == 1
        return namespace == self._fold(table.namespace) or (alone and not namespace)

    def _fold(self, name: str) -> str:
        return self.traits.fold(name, quoted=self.traits.stored_names)

    def _describe(self, table: Table) -> Stored:
        types, affinities = {}, dict[str | int, str]()
        for column in table.columns:
            if self.traits.dynamic:
                types[column.name], affinities[column.name] = sqlite_type(column.type)
            else:
                types[column.name] = type_named(column.type, self.traits)
        # A foreign key names its table without a namespace, so the name must be unambiguous.
        references = (
            key
            for key in table.foreign_keys
            if len(self._tables.get(self._fold(key.table), ())) == 1
        )
        shared = len(self._tables[self._fold(table.name)]) > 1
        scan = Scan(
            f"{table.namespace}.{table.name}" if shared else table.name,
            types,
            frozenset(column.name for column in table.columns if column.not_null),
            table.keys,
            tuple(references),
        )
        return Stored(table, scan, tuple(map(self._fold, types)), affinities)


catalog_of = lru_cache(maxsize=64)(Catalog)
