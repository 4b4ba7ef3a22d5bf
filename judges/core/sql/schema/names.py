"""Which of a schema's tables a name in a query stands for, by the dialect's rules of case."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.dialects import TRAITS, Traits
from judges.core.sql.schema import Schema, Table

_SYSTEM = ("information_schema", "pg_catalog", "sys")


class Name(NamedTuple):
    """One part of a name, as it was written."""

    text: str
    quoted: bool = False


def parts_of(node: exp.Table) -> list[Name]:
    """Empty if the node is not a plain name, such as a call of a table function."""
    parts = node.parts
    if not all(isinstance(part, exp.Identifier) for part in parts):
        return []
    names = [Name(part.name, bool(part.args.get("quoted"))) for part in parts]
    # `db..t` leaves out the namespace.
    return [names[0], Name(""), names[1]] if node.catalog and not node.db else names


def as_stored(name: str, table: Table, traits: Traits) -> str:
    """A name of the table or of one of its columns, as `Traits.fold` gives a query's."""
    return traits.fold(name, quoted=table.exact_names or traits.stored_names)


class TableNames:
    """Finds tables by names of one to three parts.

    A part that the schema does not state matches any: `sales.orders` finds a plain `orders`,
    unless the schema has a namespace `sales`.
    """

    def __init__(self, tables: Iterable[Table], traits: Traits) -> None:
        self._traits = traits
        self._named: dict[str, list[Table]] = defaultdict(list)
        self._namespaces: set[str] = set()
        self._catalogs: set[str] = set()
        for table in tables:
            self._named[table.name.lower()].append(table)
            self._namespaces.add(table.namespace.lower())
            self._catalogs.add(table.catalog.lower())
        self._namespaces -= {"", traits.default_namespace}

    def find(self, parts: Sequence[Name]) -> Table | None:
        found = self.candidates(parts)
        return found[0] if len(found) == 1 else None

    def candidates(self, parts: Sequence[Name]) -> list[Table]:
        """Several if only the session's search path could tell which is meant."""
        if not 0 < len(parts) <= 3:
            return []
        if len(parts) == 3 and not parts[1].text:
            parts = [parts[0], Name(self._traits.default_namespace), parts[2]]
        if parts[-1].text.endswith("*") and not self.namesakes(parts[-1].text):
            reason = "it stands for every table whose name begins so"
            return [Table(parts[-1].text, (), withdrawn=reason)]
        found = [table for table in self.namesakes(parts[-1].text) if self._fits(table, parts)]
        if len(found) > 1:
            best = max(self._nearness(table, parts) for table in found)
            found = [table for table in found if self._nearness(table, parts) == best]
        return found

    def namesakes(self, name: str) -> list[Table]:
        """The tables of this name, in any namespace and any case."""
        return self._named.get(name.lower(), [])

    def is_elsewhere(self, parts: Sequence[Name]) -> bool:
        """Whether the name is in a catalog other than those which the schema describes."""
        return len(parts) == 3 and self._catalogs.isdisjoint(("", parts[0].text.lower()))

    def is_default(self, table: Table) -> bool:
        """Whether it lies where a session looks for a name that has no namespace."""
        return table.namespace.lower() in ("", self._traits.default_namespace)

    def _fits(self, table: Table, parts: Sequence[Name]) -> bool:
        written = parts[-2].text.lower() if len(parts) > 1 else ""
        if not table.namespace and (written in self._namespaces or written in _SYSTEM):
            return False
        stored = (table.name, table.namespace, table.catalog)
        return all(
            not own or self._equal(own, table, part)
            for own, part in zip(stored, reversed(parts), strict=False)
        )

    def _equal(self, own: str, table: Table, part: Name) -> bool:
        # Where text ignores case, whether names do depends on how the server is set up.
        if not table.exact_names or self._traits.usually_ignores_case:
            return own.lower() == part.text.lower()
        if self._traits.exact_table_names:
            return own == part.text
        return as_stored(own, table, self._traits) == self._traits.fold(*part)

    def _nearness(self, table: Table, parts: Sequence[Name]) -> tuple[bool, ...]:
        return (
            as_stored(table.name, table, self._traits) == self._traits.fold(*parts[-1]),
            self._traits.exact_table_names and table.name == parts[-1].text,
            bool(table.namespace) == (len(parts) > 1),
            len(parts) == 1 and self.is_default(table),
            bool(table.catalog) == (len(parts) == 3),
        )


@lru_cache(maxsize=64)
def names_in(schema: Schema, dialect: str) -> TableNames:
    return TableNames(schema.tables, TRAITS[dialect])


def find_table(node: exp.Table, schema: Schema, dialect: str) -> Table | None:
    """None if there is no such table, or several. Whether a CTE has the name is not asked."""
    return names_in(schema, dialect).find(parts_of(node))


def span_of(parts: Sequence[exp.Expr]) -> tuple[int, int] | None:
    """Where a name's parts start and end in the text that was parsed, if that is known."""
    spans = [(part.meta_get("start"), part.meta_get("end")) for part in parts]
    return None if (None, None) in spans else (min(spans)[0], max(spans)[1] + 1)


def with_spans_replaced(sql: str, edits: Mapping[tuple[int, int], str]) -> str:
    """The text is edited in place, since writing a tree out again can change its meaning."""
    for (start, end), text in sorted(edits.items(), reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql
