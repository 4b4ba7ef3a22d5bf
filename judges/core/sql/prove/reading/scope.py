"""Finds the column that a name refers to, or abstains where engines could disagree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sqlglot import exp

from judges.core.sql.prove.reading.context import Context, Field, Result, allow_only
from judges.core.sql.prove.reading.vocabulary import BARE_FUNCTIONS
from judges.core.sql.prove.terms import Term, contains, string, walk
from judges.core.sql.prove.work import Abstain

_SQLITE_ROW_IDS = ("rowid", "oid", "_rowid_")
_CONTESTED = ("group", "having", "order")


@dataclass(slots=True)
class Scope:
    """The names of one SELECT.

    `fields` is what `*` and unqualified names see. `aliases` has no terms for an alias that is yet
    to be read. A name that reaches a column of a `sealed` scope makes the prover abstain.
    """

    context: Context
    # Reads a subquery. It is handed down, as the modules that read a query's parts lie below it.
    read_query: Callable[[exp.Expr, "Scope"], Result]
    parent: "Scope | None" = None
    ctes: Mapping[str, Callable[["Scope"], Result]] = field(default_factory=dict)
    tables: list[tuple[str, list[Field]]] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    aliases: dict[str, list[Term]] = field(default_factory=dict)
    clause: str = "on"
    sealed: bool = False

    def child(self) -> "Scope":
        return Scope(self.context, self.read_query, self, self.ctes)

    def seal(self) -> "Scope":
        """For a derived table, which some engines let refer to its siblings."""
        return replace(self, aliases={}, clause="on", sealed=True)

    def fields_of(self, table: str) -> list[Field]:
        return [item for alias, fields in self.tables if alias == table for item in fields]

    def resolve(self, node: exp.Expr) -> Term:
        """Without a schema, the result may be one term that stands for several candidates."""
        allow_only(node, "this", "table")
        context = self.context
        name = context.name(node.this)
        table = context.name(node.args["table"]) if node.args.get("table") else ""
        candidates: list[Term] = []
        certain = self._search(table, name, candidates)
        if not certain and not table and context.may_be_string(node.this):
            if name in _SQLITE_ROW_IDS or (
                name == "now" and not isinstance(node.parent, exp.Predicate)
            ):
                raise Abstain(f'uses "{name}", which may not depend on the data alone')
            context.work.rules.add("quoted-string")
            candidates.append(string(node.name))
        elif (
            not table
            and not context.traits.dynamic
            and (not certain or context.traits.rows_before_columns)
        ):
            self._check_is_column(name)
        if not candidates or not name:
            raise Abstain(f"names a column, {node.name[:60]}, that is not in scope")
        candidates = list(dict.fromkeys(candidates))
        return candidates[0] if len(candidates) == 1 else Term("nearest", tuple(candidates))

    def _check_is_column(self, name: str) -> None:
        if name.lower() in BARE_FUNCTIONS:
            raise Abstain(f"uses {name}, which may not depend on the data alone")
        if self.fields_of(name):
            raise Abstain(f"uses {name[:60]}, which may stand for a table's whole row")

    def _search(self, table: str, name: str, candidates: list[Term]) -> bool:
        """Add candidates from the inside out, and say whether the last surely exists."""
        scope: Scope | None = self
        tried: set[str] = set()
        while scope:
            fields = scope.fields_of(table) if table else scope.fields
            self.context.work.spend(1 + len(fields) // 32)
            found = [item for item in fields if item.name == name and item.guessed not in tried]
            known = [item for item in found if not item.guessed]
            if len(known) > 1 or (known and scope.sealed):
                raise Abstain(f"names a column, {name[:60]}, that is ambiguous")
            if found and not scope.sealed:
                candidates.append(scope._choose(found, known, bool(table)))
                tried.update(item.guessed for item in found if item.guessed)
            if not table and name in scope.aliases:
                alias = scope._alias(name, found, inner=scope is self)
                if alias:
                    candidates.append(alias)
                    return True
            if known:
                return True
            if fields and not found and _may_hide(fields, bool(table)):
                raise Abstain(f"names a column, {name[:60]}, that is not in scope")
            scope = scope.parent
        return False

    def _choose(self, found: list[Field], known: list[Field], qualified: bool) -> Term:
        terms = tuple(map(self.context.use, found))
        if len(terms) == 1:
            return terms[0]
        # Within one table the first column of a name may win; across tables only one can exist.
        sources = [term.value[0] for term in terms]
        ordered = known or qualified or len(set(sources)) < len(sources)
        return Term("nearest" if ordered else "either", terms)

    def _alias(self, name: str, found: list[Field], inner: bool) -> Term | None:
        """The output that the name may stand for; None where only a column can be meant."""
        traits, terms = self.context.traits, self.aliases[name]
        clause = self.clause.removesuffix(" key")
        # ClickHouse, for one, takes an alias first even before the output that defines it.
        if found and not traits.modelled and {item.term for item in found} != set(terms):
            raise Abstain(f"uses {name[:60]}, which may name both a column and an output")
        if any(not item.guessed for item in found):
            columns_win = clause not in _CONTESTED or clause in traits.column_clauses
            if columns_win or all(term == found[0].term for term in terms):
                return None
            raise Abstain(f"uses {name[:60]}, which names both a column and an output")
        visible = clause in traits.alias_clauses or self.clause == "group key"
        if clause == "aggregate":
            visible = traits.dynamic or bool(found)
        early = not inner or clause in ("where", "group", "aggregate")
        usable = visible and terms and not (early and contains(terms, "aggregate", "window"))
        if found and not usable:
            return None
        if not usable or len(set(terms)) > 1 or not (inner or found):
            raise Abstain(f"uses the alias {name[:60]} where engines treat it differently")
        self.context.work.weigh(walk(terms))
        return terms[0]


def _may_hide(fields: list[Field], qualified: bool) -> bool:
    """Whether an engine might not look further out: it may refuse, or have invented the name."""
    if any(item.guessed for item in fields):
        return False
    return qualified or any(not (item.name or item.wide) for item in fields)
