"""Constraints, as parsed DDL states them."""

from dataclasses import replace

from sqlglot import exp

from judges.core.sql.dialects import DEFAULT_DIALECT
from judges.core.sql.schema import Column, ForeignKey, Kind, Table


class Declarations:
    """Its tables list a column once for each thing that is said of it."""

    def __init__(self, dialect: str) -> None:
        self._dialect = dialect
        self._tables: dict[tuple[str, str], Table] = {}

    def tables(self) -> list[Table]:
        return list(self._tables.values())

    def start(self, table: exp.Table) -> None:
        """Begin the table anew: what was said of it before no longer holds."""
        self._tables[_place(table)] = Table(table.name, (), namespace=table.db)

    def read(self, table: exp.Table, item: exp.Expr) -> None:
        """Take in a column's definition, or a constraint on the table."""
        own = (item.name,) if isinstance(item, exp.ColumnDef) else ()
        if isinstance(item, exp.ColumnDef) and item.kind:
            collate = item.find(exp.CollateColumnConstraint)
            declared, collation = item.kind.sql(self._dialect), collate.this.name if collate else ""
            self._add(table, columns=(Column(item.name, declared, Kind.OTHER, False, collation),))
        for node in item.walk():
            if isinstance(node, exp.PrimaryKey | exp.PrimaryKeyColumnConstraint):
                self.require(table, own or _names(node))
                self._add_key(table, own or _names(node), primary=True)
            elif isinstance(node, exp.UniqueColumnConstraint):
                self._add_key(table, own or _names(node.this))
            elif isinstance(node, exp.NotNullColumnConstraint) and not node.args.get("allow_null"):
                self.require(table, own)
            elif isinstance(node, exp.CheckColumnConstraint):
                self._add(table, checks=(node.this.sql(DEFAULT_DIALECT),))
            elif isinstance(node, exp.Reference) and (parent := node.find(exp.Table)):
                key = ForeignKey(own or _names(node.parent), parent.name, _names(node.this))
                self._add(table, foreign_keys=(key,))

    def read_index(self, create: exp.Create) -> None:
        table, options = create.this.args.get("table"), create.this.args.get("params")
        if create.args.get("unique") and table and options and not options.args.get("where"):
            parts = [part.this for part in options.args.get("columns") or ()]
            if all(isinstance(part, exp.Column) for part in parts):
                self._add_key(table, tuple(part.name for part in parts))

    def require(self, table: exp.Table, names: tuple[str, ...]) -> None:
        self._add(table, columns=tuple(Column(n, "", Kind.OTHER, not_null=True) for n in names))

    def _add_key(self, name: exp.Table, key: tuple[str, ...], *, primary: bool = False) -> None:
        if key and (table := self._tables.get(_place(name))):
            keys = (key, *table.keys) if primary else (*table.keys, key)
            self._tables[_place(name)] = replace(table, keys=keys)

    def _add(self, name: exp.Table, **more: tuple[object, ...]) -> None:
        if table := self._tables.get(_place(name)):
            longer = {field: getattr(table, field) + items for field, items in more.items()}
            self._tables[_place(name)] = replace(table, **longer)


def _place(table: exp.Table) -> tuple[str, str]:
    return table.db.lower(), table.name.lower()


def _names(listing: exp.Expr | None) -> tuple[str, ...]:
    parts = listing.expressions if listing else []
    return tuple((part.find(exp.Identifier) or part).name for part in parts)
