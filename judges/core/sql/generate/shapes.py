"""Tables cut down to the columns that matter, and the constraints on them."""

from dataclasses import dataclass, field
from typing import NamedTuple

from judges.core.sql.generate.domains import Domain, Value
from judges.core.sql.rows import Row
from judges.core.sql.schema import Column, Table
from judges.core.sql.syntax.lineage import Place

Data = dict[str, list[Row]]
"""Rows by table name."""


@dataclass(slots=True, eq=False)
class Field:
    """A column that matters, at `index` in its table's rows."""

    place: Place
    index: int
    column: Column
    domain: Domain
    nullable: bool
    _fitted: dict[Value, Value] = field(default_factory=lambda: {None: None})

    def fit(self, value: Value) -> Value:
        if value not in self._fitted:
            self._fitted[value] = self.domain.fit(value)
        return self._fitted[value]


class Link(NamedTuple):
    """A foreign key."""

    child: "Shape"
    columns: tuple[Field, ...]
    parent: "Shape"
    references: tuple[Field, ...]

    def missing(self, data: Data) -> list[Row]:
        """The parent keys that children name and no parent has."""
        children = data[self.child.name]
        if not children:
            return []
        have = {tuple([row[f.index] for f in self.references]) for row in data[self.parent.name]}
        return [key for row in children if (key := self.key(row)) is not None and key not in have]

    def key(self, row: Row) -> Row | None:
        """The parent key that a child row names, as the parent's columns would hold it."""
        key = []
        for column, reference in zip(self.columns, self.references, strict=True):
            if row[column.index] is None:
                return None
            key.append(reference.fit(row[column.index]))
        return tuple(key)


class CheckQuery(NamedTuple):
    """`sql` selects the rows that break a CHECK constraint on `fields`.

    If it has the form `column = expression`, that column is `derived` and `formula` selects that.
    """

    sql: str
    fields: tuple[Field, ...]
    derived: Field | None = None
    formula: str = ""


@dataclass(slots=True, eq=False)
class Shape:
    """A table cut down to its fields."""

    table: Table
    name: str
    fields: list[Field]
    keys: list[tuple[int, ...]]
    checks: list[CheckQuery] = field(default_factory=list)
