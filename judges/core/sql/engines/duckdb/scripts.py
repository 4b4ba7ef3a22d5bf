"""Scripts in another dialect, read for DuckDB.

Tables are created bare. Their constraints are handed back as declarations to check against the
rows, because warehouses do not enforce them and DuckDB refuses many that are valid elsewhere.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.tokenizer_core import Token, TokenType

from judges.core.sql.dialects import DEFAULT_DIALECT, TRAITS
from judges.core.sql.engines.base import literal
from judges.core.sql.engines.duckdb import quote
from judges.core.sql.errors import SqlError, Untranslatable
from judges.core.sql.schema import Column, ForeignKey, Kind, Table
from judges.core.sql.syntax.parse import statements, tokenize
from judges.core.sql.syntax.transpile import SERIALS, duck_type, localised, render

DEFAULT_NAMESPACES = {"", "public", "main", "dbo", "default"}
CHANGES = {"INSERT", "UPDATE", "DELETE", "TRUNCATE", "COPY", "MERGE", "REPLACE"}
NUMBERED = (exp.AutoIncrementColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)
# pg_dump writes rows as tab-separated lines after a COPY, and commands meant for psql.
DUMPED = re.compile(r"^COPY (.+) FROM stdin;\n((?:.*\n)*?)\\\.$|^\\\w.*$", re.MULTILINE)
ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}


class Declarations:
    """Collects the constraints that DDL states. A column is listed once for each one on it."""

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


class TranslatedScript:
    """`statements` build the tables on DuckDB, and `declared` holds their constraints."""

    def __init__(self, text: str, dialect: str) -> None:
        self.statements: list[str] = []
        self.declared = Declarations(dialect)
        self._namespaces: frozenset[str] = frozenset()
        if TRAITS[dialect].pg_scripts:
            text = DUMPED.sub(_as_insert, text)
        for tokens in _relevant(tokenize(text, dialect)):
            try:
                for tree in statements(tokens, text, dialect):
                    # As on a server, `Orders` is orders, and only `"Orders"` keeps its case.
                    folds = TRAITS[dialect].stored_names and isinstance(
                        tree, exp.Create | exp.Alter
                    )
                    self._add(normalize_identifiers(tree, dialect=dialect) if folds else tree)
            except SqlError as error:
                raise Untranslatable(f"line {tokens[0].line}: {error}") from error

    def _add(self, tree: exp.Expr) -> None:
        kind = tree.text("kind").upper() if isinstance(tree, exp.Create) else ""
        if kind in ("TABLE", "VIEW"):
            self._open_namespace(tree.this.find(exp.Table).db.lower())
            tree.set("properties", None)
        tree = localised(tree, self._namespaces)
        if isinstance(tree, exp.Create) and kind == "INDEX":
            self.declared.read_index(tree)
        elif isinstance(tree, exp.Alter):
            for action in tree.actions:
                self._alter(tree.this, action)
        elif isinstance(tree, exp.Command):
            # Owners, storage and the like can be skipped; rows and tables cannot.
            if tree.name.upper() != "ALTER":
                raise Untranslatable("the statement cannot be read")
        else:
            if kind == "TABLE" and isinstance(tree.this, exp.Schema):
                self._strip(tree.this)
            self.statements.append(render(tree, DEFAULT_DIALECT))

    def _open_namespace(self, name: str) -> None:
        if name not in DEFAULT_NAMESPACES | self._namespaces:
            self._namespaces |= {name}
            self.statements.append(f"CREATE SCHEMA {quote(name)}")

    def _strip(self, definition: exp.Schema) -> None:
        self.declared.start(definition.this)
        for item in definition.expressions:
            self.declared.read(definition.this, item)
        columns = [item for item in definition.expressions if isinstance(item, exp.ColumnDef)]
        definition.set("expressions", [self._bare(column) for column in columns])

    def _bare(self, column: exp.ColumnDef) -> exp.ColumnDef:
        """The column with only what decides its values: a type, a default or a formula."""
        kept = [rule for rule in column.constraints if _gives_values(rule)]
        if column.find(*NUMBERED) or (column.kind and column.kind.this in SERIALS):
            sequence = f"numbers_{len(self.statements)}"
            self.statements.append(f"CREATE SEQUENCE {sequence}")
            default = exp.DefaultColumnConstraint(this=exp.func("nextval", literal(sequence)))
            kept = [exp.ColumnConstraint(kind=default)]
        column.set("kind", column.kind and duck_type(column.kind))
        column.set("constraints", kept)
        return column

    def _alter(self, table: exp.Table, action: exp.Expr) -> None:
        if isinstance(action, exp.AddConstraint):
            self.declared.read(table, action)
        elif isinstance(action, exp.ColumnDef):
            self.declared.read(table, action)
            self._apply(table, self._bare(action))
        elif isinstance(action, exp.AlterColumn) and action.args.get("allow_null") is False:
            self.declared.require(table, (action.name,))
        elif isinstance(action, exp.Drop | exp.AlterRename | exp.RenameColumn):
            self.declared.start(table)
            if action.text("kind").upper() in ("", "COLUMN"):
                self._apply(table, action)

    def _apply(self, table: exp.Table, action: exp.Expr) -> None:
        alter = exp.Alter(this=table.copy(), kind="TABLE", actions=[action.copy()])
        self.statements.append(render(alter, DEFAULT_DIALECT))


def _gives_values(rule: exp.Expr) -> bool:
    kind = rule.args.get("kind")
    if isinstance(kind, exp.DefaultColumnConstraint):
        return not kind.find(exp.Anonymous, exp.NextValueFor)
    return isinstance(kind, exp.ComputedColumnConstraint)


def _relevant(tokens: list[Token]) -> Iterator[list[Token]]:
    """The statements that shape tables or rows: a dump also sets options, owners and rights."""
    for ends, group in groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        statement = list(group)
        verb, *rest = " ".join(token.text for token in statement[:5]).upper().split() or [""]
        shapes = verb in ("CREATE", "ALTER", "DROP") and {"TABLE", "VIEW", "UNIQUE"} & set(rest)
        if not ends and (verb in CHANGES or shapes):
            yield statement


def _as_insert(dumped: re.Match[str]) -> str:
    def value(field: str) -> str:
        text = re.sub(r"\\(.)", lambda escape: ESCAPES.get(escape[1], escape[1]), field)
        return literal(None if field == r"\N" else text)

    if not dumped[2]:
        return ""
    rows = (", ".join(map(value, line.split("\t"))) for line in dumped[2][:-1].split("\n"))
    return f"INSERT INTO {dumped[1]} VALUES\n(" + "),\n(".join(rows) + ")\n;"
