"""Tables, their columns' types and their constraints, whichever engine or DDL they came from."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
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


NUMBERS = (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT)
FAMILIES = {
    Kind.INTEGER: r"u?(tiny|small|medium|big|huge|byte)?int(eger|\d+)?|(small|big)?serial\d?",
    Kind.DECIMAL: r"(big)?(decimal|numeric)|number|dec",
    Kind.FLOAT: r"real|(binary_)?float\d*|(binary_)?double( precision)?",
    Kind.TEXT: r"(tiny|medium|long|n)?text|string|n?clob"
    r"|(national |n)?(var|bp)?char(2|acter)?( varying)?",
    Kind.BOOLEAN: r"bool(ean)?",
    Kind.DATE: r"date(32)?",
    Kind.TIME: r"time(tz| with(out)? time zone)?",
    Kind.TIMESTAMP: r"(small)?datetime(2|64|offset)?"
    r"|timestamp(_?[ln]?tz|_[mn]?s| with(out| local)? time zone)?",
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
    description: str = ""


@dataclass(frozen=True, slots=True)
class ForeignKey:
    """`namespace` and `catalog` are the parent's. Without them, its name must be unique."""

    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]
    namespace: str = ""
    catalog: str = ""

    @property
    def path(self) -> str:
        """The parent's `Table.path`, once references are resolved."""
        return ".".join(filter(None, (self.catalog, self.namespace, self.table)))


# A unique key, a foreign key, or the name of a column that is declared NOT NULL.
Declaration = tuple[str, ...] | ForeignKey | str


@dataclass(frozen=True, slots=True)
class Table:
    """Holds only the declared constraints that the real rows, if there are any, satisfy.

    `keys` lists the primary key first, then unique constraints; a key's columns may be NULL
    unless they are `not_null`. `catalog` is the database or project above the `namespace`.
    """

    name: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()
    checks: tuple[str, ...] = ()
    namespace: str = ""
    # The query that defines it, whose names mean what they would in any other query.
    view: str = ""
    catalog: str = ""
    description: str = ""
    # Its rows may differ from what `view` gives now, as a materialized view's do. Generated
    # databases build it from `view`, but proofs take it for a table of its own.
    opaque: bool = False
    # Why its columns and constraints cannot be relied on, as a clause. Queries that name it are
    # not run, and no rule of the prover's applies to them.
    withdrawn: str = ""
    # Those of its constraints that nothing enforces or has checked.
    assumed: frozenset[Declaration] = frozenset()
    # Its names are as a server of the queries' dialect stores them, so their case counts.
    exact_names: bool = False
    # Another table of its schema has the same name, in another namespace.
    shares_name: bool = False
    # Its script declares none, so the first of its `keys` is only unique.
    lacks_primary_key: bool = False
    # The columns named by each unique index that is no key, as one that is partial or on an
    # expression. Generated rows that repeat them all may break it.
    loose_keys: tuple[tuple[str, ...], ...] = ()
    # The paths of the tables whose rows it shows too: its partitions, or those that inherit it.
    heirs: tuple[str, ...] = ()

    def __hash__(self) -> int:
        """By name alone: hashing every column would make each look-up as slow as it is wide."""
        return hash((self.catalog, self.namespace, self.name))

    @property
    def label(self) -> str:
        """The shortest of its name and its path that tells it from the others."""
        return self.path if self.shares_name else self.name

    @property
    def path(self) -> str:
        """Tells it from every other table of its schema."""
        return ".".join(filter(None, (self.catalog, self.namespace, self.name)))

    @property
    def container(self) -> str:
        """Its path, less its own name."""
        return ".".join(filter(None, (self.catalog, self.namespace)))

    @property
    def why_unknown(self) -> str:
        return f"the definition of {self.name} is not known, as {self.withdrawn}"

    @property
    def declarations(self) -> frozenset[Declaration]:
        filled = (column.name for column in self.columns if column.not_null)
        return frozenset((*self.keys, *self.foreign_keys, *filled))


@dataclass(frozen=True, slots=True, eq=False)
class Schema:
    """Names are spelled as the engine reports them. Hashed by identity, to key caches."""

    tables: tuple[Table, ...]


@lru_cache(maxsize=1_024)
def kind_of(type_name: str) -> Kind:
    """Sizes, signs and ClickHouse's wrappers, as in `Nullable(Int32)`, do not count."""
    bare = re.sub(r"(?:(?:nullable|lowcardinality)\()+(.*?)\)+$", r"\1", type_name.strip().lower())
    bare = re.sub(r"\s*\([^()]*\)?| (unsigned|signed|zerofill)", "", bare)
    return next((kind for kind, names in FAMILIES.items() if re.fullmatch(names, bare)), Kind.OTHER)


def enum_labels(type_name: str) -> list[str]:
    """Empty unless the type is an enum."""
    is_enum = re.match(r"enum\d*\s*\(", type_name, re.IGNORECASE)
    labels = re.findall(r"""(['"])((?:(?!\1).|\1\1)*)\1""", type_name) if is_enum else []
    return [label.replace(2 * mark, mark) for mark, label in labels]


@lru_cache(maxsize=1_024)
def affinity_of(type_name: str) -> Kind:
    name = type_name.lower()
    return next((kind for kind, part in AFFINITIES.items() if re.search(part, name)), Kind.DECIMAL)


def with_resolved_references(tables: Sequence[Table]) -> list[Table]:
    """Foreign keys spelled as their tables are. One that refers to nothing is dropped.

    Tables that share a name are marked so.
    """
    namesakes = Counter(table.name.lower() for table in tables)
    parent_of = parent_finder(tables)

    def resolve(table: Table, key: ForeignKey) -> ForeignKey | None:
        parent = parent_of(key)
        if parent is None:
            return None
        own = _spelled(key.columns, table)
        theirs = _spelled(key.references or (parent.keys[0] if parent.keys else ()), parent)
        if not own or len(own) != len(theirs):
            return None
        return ForeignKey(own, parent.name, theirs, parent.namespace, parent.catalog)

    def resolved(table: Table) -> Table:
        keys = {key: found for key in table.foreign_keys if (found := resolve(table, key))}
        assumed = (keys.get(d, d) if isinstance(d, ForeignKey) else d for d in table.assumed)
        references = tuple(dict.fromkeys(keys.values()))
        return replace(table, foreign_keys=references, assumed=frozenset(assumed))

    marked = (replace(t, shares_name=True) if namesakes[t.name.lower()] > 1 else t for t in tables)
    return [resolved(table) if table.foreign_keys else table for table in marked]


def with_declarations(tables: Sequence[Table], declared: Sequence[Table]) -> list[Table]:
    """Add the constraints and descriptions that DDL kept apart from the rows declares.

    Types and collations stay those of the database that holds the rows.
    """
    named = defaultdict(list)
    for table in tables:
        named[table.name.lower()].append(table)
    partners: dict[str, Table] = {}
    stated: dict[str, Table] = {}
    # Of several that could declare one table, the last here has its namespace, or none.
    for other in sorted(declared, key=lambda table: not table.namespace):
        alike = named[other.name.lower()]
        same = [table for table in alike if table.namespace.lower() == other.namespace.lower()]
        if len(found := same or alike) == 1 and (same or found[0].path not in stated):
            partners[other.path], stated[found[0].path] = found[0], other

    def moved(key: ForeignKey) -> ForeignKey:
        parent = partners.get(key.path)
        return replace(key, namespace=parent.namespace, catalog=parent.catalog) if parent else key

    def merged(table: Table, other: Table) -> Table:
        table = replace(
            table,
            columns=_as_declared(table, other),
            description=other.description or table.description,
        )
        if table.view:
            return table
        keys = filter(None, (_spelled(key, table) for key in other.keys))
        return replace(
            table,
            keys=tuple(dict.fromkeys((*table.keys, *keys))),
            foreign_keys=tuple(
                dict.fromkeys((*table.foreign_keys, *map(moved, other.foreign_keys)))
            ),
            checks=tuple(dict.fromkeys(table.checks + other.checks)),
        )

    return [merged(t, stated[t.path]) if t.path in stated else t for t in tables]


def _as_declared(table: Table, declared: Table) -> tuple[Column, ...]:
    others = {column.name.lower(): column for column in declared.columns}
    return tuple(
        replace(
            column,
            not_null=column.not_null or (other.not_null and not table.view),
            description=other.description or column.description,
        )
        if (other := others.get(column.name.lower()))
        else column
        for column in table.columns
    )


def parent_finder(tables: Sequence[Table]) -> Callable[[ForeignKey], Table | None]:
    """A function that gives the table which a key refers to, or None if it could mean several."""
    by_name, by_path = defaultdict(list), defaultdict(list)
    for table in tables:
        if not table.view:
            by_name[table.name.lower()].append(table)
            by_path[table.name.lower(), table.path].append(table)

    def parent_of(key: ForeignKey) -> Table | None:
        found = by_name[key.table.lower()]
        if key.namespace or len(found) > 1:
            found = by_path[key.table.lower(), key.path]
        return found[0] if len(found) == 1 else None

    return parent_of


def _spelled(names: Sequence[str], table: Table) -> tuple[str, ...]:
    """The names as the table spells them, or nothing if it lacks one."""
    spellings = {column.name.lower(): column.name for column in table.columns}
    exact = {column.name for column in table.columns}
    if not all(name.lower() in spellings for name in names):
        return ()
    return tuple(name if name in exact else spellings[name.lower()] for name in names)
