"""The other rows that a pick, such as ARG_MAX or a bare column beside MAX, could have taken."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from judges.core.sql.compare.values import vectors
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import Row, Rows
from judges.core.sql.syntax.nodes import nearby
from judges.core.sql.ties.choices import Choices, Pick, is_aggregate
from judges.core.sql.ties.parts import listed
from judges.core.sql.ties.tied_rows import TiedRows

# How many of each group's tied rows are tried, one after another, for a pick in a subquery.
MOST_TRIED = 5


def picked_tie(session: Session, query: Choices, result: Rows, *, gold: bool) -> TiedRows | None:
    """The choice that the picks of an outermost query leave, if they leave one."""
    sql = _every_choice(query, gold)
    found = session.attempt(f"{query.with_sql()} {sql}") if sql else None
    width = len(result.columns)
    if found is None or len(found.columns) != width + 2:
        return None
    groups: dict[object, list[tuple[Row, Row]]] = defaultdict(list)
    for row, values in zip(found.rows, zip(*vectors(found), strict=True), strict=True):
        groups[row[width]].append((row[:width], values[:width]))
    certain, tied = [], []
    for rows in groups.values():
        if len({values for _, values in rows}) == 1:
            certain.append(rows[0][0])
        else:
            tied += [row for row, _ in rows]
    if not tied or len(groups) != len(result.rows):
        return None
    return TiedRows(result.with_rows(certain), result.with_rows(tied), len(groups))


def other_picks(queries: list[Choices], *, gold: bool) -> Iterator[str]:
    """The whole statement, with a subquery's picks taking each tied row in turn, and then all."""
    for query in queries[1:]:
        if sql := _every_choice(query, gold):
            names = [item.args.get("alias") or exp.to_identifier(item.output_name or f"c{n}_")
                     for n, item in enumerate(query.query.selects)]  # fmt: skip
            shown = ", ".join(f"c{n}_ AS {name.sql(query.dialect)}" for n, name in enumerate(names))
            every = f"{query.with_sql()} SELECT {shown} FROM ({sql}) AS choices_"
            turns = [f" WHERE turn_ = {turn} OR turn_ = -1" for turn in range(1, MOST_TRIED + 1)]
            for where in (*turns, ""):
                text = exp.Var(this=every + where)
                yield query.rewritten([(query.query, lambda node: node.replace(text))])  # noqa: B023


def _every_choice(query: Choices, gold: bool) -> str:
    """A query for each row that this one could give, with the number of its group and its turn.

    The turn counts a group's different choices from 1, and is -1 if there is only one. The text
    is empty if no projection holds a pick. Only a gold may pick with no ranking at all.
    """
    if not isinstance(query.query, exp.Select):
        return ""
    picks = [pick for pick in query.picks if gold or pick.key or pick.by_frequency]
    items = query.projections() if picks else []
    taken = {n: found for n, item in enumerate(items) if (found := _taken(query, item, picks))}
    if not taken:
        return ""
    keys = list(map(query.sql, query.group_keys))
    names = [f"key{n}_" for n in range(len(keys))]
    added = [f"{query.sql(item)} AS c{n}_" for n, item in enumerate(items)]
    added += [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
    own = query.unlimited(added, ["with_"])
    for clause in ("limit", "offset"):
        own.set(clause, query.query.args[clause].copy() if query.has(clause) else None)
    # Picks that rank rows alike take their values from the same row.
    alike: dict[str, dict[int, str]] = defaultdict(dict)
    for n, (pick, value) in taken.items():
        alike[_ranking(query, pick, keys)][n] = value
    joins = []
    for number, (ranking, values) in enumerate(alike.items()):
        columns = [f"{key} AS {name}" for key, name in zip(keys, names, strict=True)]
        columns += [f"{value} AS v{n}_" for n, value in values.items()]
        same = [f"own_.{name} IS NOT DISTINCT FROM tied{number}_.{name}" for name in names]
        on = " AND ".join([f"tied{number}_.place_ = 1", *same])
        joins.append(f"JOIN (SELECT {', '.join(columns)}, {ranking}) AS tied{number}_ ON {on}")
    shown = [f"v{n}_" if n in taken else f"own_.c{n}_" for n in range(len(items))]
    groups = [f"own_.{name}" for name in names]
    partition = listed("PARTITION BY", groups)
    turn = f"ROW_NUMBER() OVER ({partition} ORDER BY {', '.join(f'v{n}_' for n in taken)})"
    return (
        f"SELECT {', '.join(f'{column} AS c{n}_' for n, column in enumerate(shown))},"
        f" DENSE_RANK() OVER (ORDER BY {', '.join(groups) or '(SELECT 1)'}) AS group_,"
        f" CASE WHEN COUNT(*) OVER ({partition}) = 1 THEN -1 ELSE {turn} END AS turn_"
        f" FROM ({own.sql(query.dialect, copy=False)}) AS own_ {' '.join(joins)}"
    )


def _taken(query: Choices, item: exp.Expr, picks: list[Pick]) -> tuple[Pick, str] | None:
    """The one pick in a projection, and the projection as it would be for a single row."""
    inside = {id(node) for node in item.walk()}
    own = [p for p in picks if id(p.node) in inside or (item.parent is None and p.node == item)]
    if len(own) != 1:
        return None
    pick, whole = own[0], _with_modifiers(own[0].node)
    if whole is item or item.parent is None:
        return pick, query.sql(pick.value)
    copy = item.copy()
    twin = next(b for a, b in zip(item.walk(), copy.walk(), strict=True) if a is whole)
    twin.replace(exp.Var(this=query.sql(pick.value)))
    return None if any(map(is_aggregate, nearby(copy))) else (pick, copy.sql(query.dialect))


def _with_modifiers(node: exp.Expr) -> exp.Expr:
    while isinstance(node.parent, exp.Filter | exp.IgnoreNulls) and node.arg_key == "this":
        node = node.parent
    return node


def _ranking(query: Choices, pick: Pick, keys: list[str]) -> str:
    """The end of a query that gives `place_` 1 to the rows that the pick may take."""
    whole = _with_modifiers(pick.node)
    filters = [*query.clauses("where"), *([whole.expression] if type(whole) is exp.Filter else [])]
    conditions = [query.sql(clause.this) for clause in filters]
    value, group, order = query.sql(pick.value), "", "(SELECT 1)"
    if pick.by_frequency:
        conditions.append(f"{value} IS NOT NULL")
        group, order = listed("GROUP BY", [*keys, value]), "COUNT(*) DESC"
    elif pick.key:
        key = query.sql(pick.key)
        order = f"{key} IS NULL, {key} {'DESC' if pick.greatest else 'ASC'}"
    where = f"WHERE {' AND '.join(conditions)}" if conditions else ""
    place = f"RANK() OVER ({listed('PARTITION BY', keys)} ORDER BY {order}) AS place_"
    return f"{place} {query.from_sql()} {where} {group}"
