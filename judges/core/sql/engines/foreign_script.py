"""Scripts in another dialect, read for DuckDB.

Tables are created bare. Their constraints are handed back as declarations to check against the
rows, because warehouses do not enforce them and DuckDB refuses many that are valid elsewhere.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from judges.core.sql.engines.base import quote
from judges.core.sql.engines.transpile import SERIALS, duck_type, localised, render
from judges.core.sql.errors import SqlError, Untranslatable
from judges.core.sql.parse import statements, tokenize
from judges.core.sql.schema import Column, ForeignKey, Kind, Table

DEFAULT_NAMESPACES = {"", "public", "main", "dbo", "default"}
CHANGES = {"INSERT", "UPDATE", "DELETE", "TRUNCATE", "COPY", "MERGE", "REPLACE"}
NUMBERED = (exp.AutoIncrementColumnConstraint, exp.GeneratedAsIdentityColumnConstraint)


@dataclass
class Script:
    """`statements` are DuckDB's. `declared` lists a column once for each thing said of it."""

    dialect: str
    statements: list[str] = field(default_factory=list)
    declared: dict[tuple[str, str], Table] = field(default_factory=dict)
    namespaces: frozenset[str] = frozenset()

    def add(self, tree: exp.Expr) -> None:
        kind = tree.text("kind").upper()
        if isinstance(tree, exp.Create) and kind in ("TABLE", "VIEW"):
            self._open_namespace(tree)
        tree = localised(tree, self.namespaces)
        if isinstance(tree, exp.Create) and kind == "INDEX":
            self._index(tree)
        elif isinstance(tree, exp.Alter):
            self._alter(tree)
        elif isinstance(tree, exp.Command):
            if tree.name.upper() in CHANGES or tree.text("expression").split()[:1] == ["TABLE"]:
                self._unread(tree)
        else:
            if isinstance(tree, exp.Create):
                tree.set("properties", None)
                if kind == "TABLE" and isinstance(tree.this, exp.Schema):
                    self._strip(tree.this)
            self.statements.append(render(tree, "duckdb"))

    def _unread(self, tree: exp.Command) -> None:
        # Owners, storage and the like can be skipped; rows and tables cannot.
        if tree.name.upper() != "ALTER":
            raise Untranslatable("the statement cannot be read")

    def _open_namespace(self, create: exp.Create) -> None:
        table = create.this.find(exp.Table)
        name = table.db.lower()
        if name not in DEFAULT_NAMESPACES | self.namespaces:
            self.namespaces |= {name}
            self.statements.append(f"CREATE SCHEMA {quote(name)}")

    def _strip(self, definition: exp.Schema) -> None:
        table = definition.this
        self.declared[_place(table)] = Table(table.name, (), namespace=table.db)
        columns = [item for item in definition.expressions if isinstance(item, exp.ColumnDef)]
        for item in definition.expressions:
            self._declare(table, item)
        for column in columns:
            self._bare(column)
        definition.set("expressions", columns)

    def _bare(self, column: exp.ColumnDef) -> None:
        rules = [rule.args.get("kind") for rule in column.constraints]
        kept = [
            rule
            for rule in column.constraints
            if isinstance(rule.args.get("kind"), exp.ComputedColumnConstraint)
            or (isinstance(rule.args.get("kind"), exp.DefaultColumnConstraint)
                and not rule.find(exp.Anonymous, exp.NextValueFor))
        ]  # fmt: skip
        declared = column.kind
        serial = declared is not None and declared.this in SERIALS
        if serial or any(isinstance(rule, NUMBERED) for rule in rules):
            sequence = f"numbers_{len(self.statements)}"
            self.statements.append(f"CREATE SEQUENCE {sequence}")
            default = exp.DefaultColumnConstraint(this=exp.func("nextval", f"'{sequence}'"))
            kept = [exp.ColumnConstraint(kind=default)]
        column.set("kind", declared and duck_type(declared))
        column.set("constraints", kept)

    def _alter(self, alter: exp.Alter) -> None:
        for action in alter.actions:
            if isinstance(action, exp.AddConstraint):
                self._declare(alter.this, action)
            elif isinstance(action, exp.ColumnDef):
                self._declare(alter.this, action)
                self._bare(action)
                self._apply(alter, action)
            elif isinstance(action, exp.AlterColumn) and action.args.get("allow_null") is False:
                self._change(alter.this, columns=(_required(action.name),))
            elif isinstance(action, exp.Drop | exp.AlterRename | exp.RenameColumn):
                # What was declared of the table may no longer be true of it.
                self.declared.pop(_place(alter.this), None)
                if action.text("kind").upper() in ("", "COLUMN"):
                    self._apply(alter, action)

    def _apply(self, alter: exp.Alter, action: exp.Expr) -> None:
        single = exp.Alter(this=alter.this.copy(), kind="TABLE", actions=[action.copy()])
        self.statements.append(render(single, "duckdb"))

    def _index(self, create: exp.Create) -> None:
        table, options = create.this.args.get("table"), create.this.args.get("params")
        if create.args.get("unique") and table and options and not options.args.get("where"):
            parts = [part.this for part in options.args.get("columns") or ()]
            if parts and all(isinstance(part, exp.Column) for part in parts):
                self._change(table, keys=(_names(parts),))

    def _declare(self, table: exp.Table, item: exp.Expr) -> None:
        own = (item.name,) if isinstance(item, exp.ColumnDef) else ()
        if isinstance(item, exp.ColumnDef) and item.kind:
            collate = item.find(exp.CollateColumnConstraint)
            collation = collate.this.name if collate else ""
            column = Column(item.name, item.kind.sql(self.dialect), Kind.OTHER, False, collation)
            self._change(table, columns=(column,))
        for node in item.walk():
            if isinstance(node, exp.PrimaryKey | exp.PrimaryKeyColumnConstraint):
                key = own or _names(node.expressions)
                self._change(table, first=key, columns=tuple(map(_required, key)))
            elif isinstance(node, exp.UniqueColumnConstraint):
                self._change(
                    table, keys=(own or _names(node.this.expressions if node.this else []),)
                )
            elif isinstance(node, exp.NotNullColumnConstraint) and not node.args.get("allow_null"):
                self._change(table, columns=tuple(map(_required, own)))
            elif isinstance(node, exp.CheckColumnConstraint):
                self._change(table, checks=(node.this.sql("duckdb"),))
            elif isinstance(node, exp.Reference) and (parent := node.find(exp.Table)):
                columns = own or _names(node.parent.expressions if node.parent else [])
                theirs = _names(node.this.expressions)
                self._change(table, foreign_keys=(ForeignKey(columns, parent.name, theirs),))

    def _change(
        self, name: exp.Table, first: tuple[str, ...] = (), **more: tuple[object, ...]
    ) -> None:
        if table := self.declared.get(_place(name)):
            table = replace(table, **{k: getattr(table, k) + v for k, v in more.items()})
            keys = tuple(filter(None, (first, *table.keys)))
            self.declared[_place(name)] = replace(table, keys=keys)


def read_script(text: str, dialect: str) -> Script:
    script = Script(dialect)
    for tokens in _relevant(tokenize(text, dialect)):
        try:
            for tree in statements(tokens, text, dialect):
                script.add(tree)
        except SqlError as error:
            raise Untranslatable(f"line {tokens[0].line}: {error}") from error
    return script


def _relevant(tokens: list[Token]) -> Iterator[list[Token]]:
    """The statements that shape tables or rows: a dump also sets options, owners and rights."""
    for ends, group in groupby(tokens, lambda token: token.token_type is TokenType.SEMICOLON):
        statement = list(group)
        verb, *rest = " ".join(token.text for token in statement[:5]).upper().split() or [""]
        shapes = verb in ("CREATE", "ALTER", "DROP") and {"TABLE", "VIEW", "UNIQUE"} & set(rest)
        if not ends and (verb in CHANGES or shapes):
            yield statement


def _place(table: exp.Table) -> tuple[str, str]:
    return table.db.lower(), table.name.lower()


def _names(parts: list[exp.Expr]) -> tuple[str, ...]:
    return tuple((part.find(exp.Identifier) or part).name for part in parts)


def _required(name: str) -> Column:
    return Column(name, "", Kind.OTHER, not_null=True)
