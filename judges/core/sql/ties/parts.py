"""The clauses of one query, as needed to write other queries about it."""

from collections.abc import Callable, Iterable

from sqlglot import exp

from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.syntax.nodes import is_star

Change = Callable[[exp.Expr], object]


class QueryParts:
    """The clauses of one SELECT or set operation, as needed to write queries about it."""

    def __init__(self, query: exp.Query, lineage: Lineage) -> None:
        self.query = query
        self.lineage = lineage
        self.dialect, self.traits = lineage.dialect, lineage.traits
        self.order = [term for clause in self.clauses("order") for term in clause.expressions]

    def has(self, *clauses: str) -> bool:
        return any(self.query.args.get(name) for name in clauses)

    def clauses(self, *names: str) -> list[exp.Expr]:
        return [clause for name in names if (clause := self.query.args.get(name))]

    def sql(self, node: exp.Expr) -> str:
        """An expression's text, with the aliases of projections replaced by what they name."""
        copy = exp.paren(node)
        columns = zip(node.find_all(exp.Column), copy.this.find_all(exp.Column), strict=True)
        for column, twin in list(columns):
            if named := self.aliased(column):
                twin.replace(exp.paren(named))
        return copy.sql(self.dialect, copy=False)

    def aliased(self, column: exp.Column) -> exp.Expr | None:
        """The projection that a name means. Only a whole sort key prefers one to a column."""
        if column.table or column.parent_select is not self.query:
            return None
        binding = self.lineage.bind(column)
        whole: exp.Expr = column
        while isinstance(whole.parent, exp.Paren | exp.Collate):
            whole = whole.parent
        sorts = any(term is whole.parent for term in self.order)
        if not sorts and (binding is None or binding.source is not None):
            return None
        name = column.name.lower()
        named = (i for i in self.query.expressions if isinstance(i, exp.Alias))
        return next((item.this for item in named if item.alias.lower() == name), None)

    def key(self, key: exp.Expr) -> exp.Expr:
        """What a sort or group key stands for, if it is a position."""
        items = self.projections() if key.is_int else []
        return items[int(key.name) - 1] if key.is_int and int(key.name) <= len(items) else key

    def position(self, key: exp.Expr) -> int | None:
        """Which output a sort key names, by its number, its name or its expression."""
        if key.is_int:
            return int(key.to_py()) - 1
        names = [output.name for output in self.lineage.outputs(self.query)]
        if isinstance(key, exp.Column) and names.count(key.name.lower()) == 1:
            return names.index(key.name.lower())
        items = [] if self.query.is_star else [item.unalias() for item in self.query.selects]
        return items.index(key) if key in items else None

    def projections(self) -> list[exp.Expr]:
        """Without aliases, and with stars spelled out as columns that have no parent."""
        items: list[exp.Expr] = []
        for item in self.query.expressions:
            if not is_star(item):
                items.append(item.unalias())
                continue
            for source in self.lineage.starred(item, self.query):
                items += [exp.column(output.name, source.alias) for output in source.outputs]
        return items

    def is_own(self, node: exp.Expr) -> bool:
        """Whether this is a column of one of the query's own sources."""
        if not isinstance(node, exp.Column) or node.parent is None:
            return isinstance(node, exp.Column)
        binding = self.lineage.bind(node)
        return binding is not None and binding.select is self.query and not self.aliased(node)

    def unlimited(self, added: Iterable[str] = (), without: Iterable[str] = ()) -> exp.Query:
        """A copy with no LIMIT or OFFSET, less some other clauses, plus some projections."""
        body = self.query.copy()
        for name in ("limit", "offset", *without):
            body.set(name, None)
        for sql in added:
            body.append("expressions", exp.Var(this=sql))
        return body

    def unsorted(self, added: Iterable[str] = (), without: Iterable[str] = ()) -> str:
        """As `unlimited`, with no ORDER BY either, as text."""
        return self.unlimited(added, ["order", *without]).sql(self.dialect, copy=False)

    def with_sql(self) -> str:
        """Its own WITH clause. Empty if it has none."""
        return "".join(clause.sql(self.dialect) for clause in self.clauses("with_"))

    def from_sql(self, select: exp.Expr | None = None) -> str:
        """The FROM clause with its joins: this query's, or that of one around it."""
        args = (select or self.query).args
        clauses = [args.get("from_"), *(args.get("joins") or [])]
        return " ".join(clause.sql(self.dialect) for clause in clauses if clause)

    def rewritten(self, changes: Iterable[tuple[exp.Expr, Change]]) -> str:
        """The text of the whole statement, once each change is made to a copy of its node."""
        tree = self.lineage.trees[0]
        copy = tree.copy()
        twins = dict(zip(map(id, tree.walk()), copy.walk(), strict=True))
        holder = exp.Paren(this=copy)
        for node, change in changes:
            change(twins[id(node)])
        return str(holder.this.sql(self.dialect, copy=False))


def listed(keyword: str, items: list[str]) -> str:
    return f"{keyword} {', '.join(items)}" if items else ""
