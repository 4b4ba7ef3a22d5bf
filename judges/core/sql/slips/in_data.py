"""Slips that the rows show: a filter value that none has, or numbers that sort as text."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import islice, pairwise
from typing import NamedTuple

from sqlglot import exp

from judges.core.sql.dialects import TRAITS
from judges.core.sql.engines.session import Session
from judges.core.sql.rows import mentioned
from judges.core.sql.schema import Kind, Table
from judges.core.sql.schema.ddl import quoted, table_sql
from judges.core.sql.slips.in_text import Slip, cell_of
from judges.core.sql.syntax.lineage import Lineage
from judges.core.sql.ties.choices import Choices
from judges.core.sql.translation.calls import LABEL, type_of

# A column's different values that are read, to find a near one or to see whether they are numbers.
MOST_VALUES = 5_000
MOST_COLUMNS = 8
LONGEST_VALUE = 200
LIKENESS = 0.8
NUMERIC_SHARE = 0.8


class _Stored(NamedTuple):
    """A stored column, and any function that is applied to it."""

    table: Table
    column: str
    function: str = ""


def absent_values(
    session: Session, sql: str, root: Choices, output: list[Choices]
) -> Iterator[Slip]:
    """A filter's text that no row has, while some row has a near one."""
    texts = (_text_of(node, query.lineage) for query in output[:1] for node in query.lineage.nodes)
    offered = sorted({text for text in texts if text})
    found = []
    for stored, node, text, like in islice(_text_filters(root.lineage), MOST_COLUMNS):
        source, name = _source_sql(stored, session.dialect)
        test = f"{'LIKE' if like else '='} {exp.Literal.string(text).sql(session.dialect)}"
        same = session.attempt(f"SELECT 1 {source} WHERE {name} {test} LIMIT 1")
        if same is None or same.rows:
            continue
        # The output's own values are asked for by name, as a long column's may not all be read.
        for among in [offered, None] if offered else [None]:
            values = _values(session, stored, among)
            if _matches_at_home(session, stored, text, values):
                break
            near = _recased(text, values) if like and "%" in text else []
            if near := near or [value for value in values if _is_near(text, value)]:
                found.append((stored, node, text, max(sorted(near), key=partial(_likeness, text))))
                break
    for group in [found] * (len(found) > 1) + [[each] for each in found]:
        mended = sql
        for _, node, _, value in sorted(group, key=lambda each: -each[1].meta["start"]):
            literal = exp.Literal.string(value).sql(session.dialect)
            mended = mended[: node.meta["start"]] + literal + mended[node.meta["end"] + 1 :]
        clauses = dict.fromkeys(
            f"filters {stored.column} on {mentioned(text)}, which no row has, "
            f"while some have {mentioned(value)}"
            for stored, _, text, value in group
        )
        yield Slip(", and it ".join(clauses), mended)


def _matches_at_home(session: Session, stored: _Stored, text: str, values: list[str]) -> bool:
    """Whether a translated filter misses only for padding or case that its own engine ignores."""
    if not session.database.transpiled:
        return False
    traits = TRAITS[session.dialect]
    padded = any(c.name == stored.column and type_of(c) == LABEL for c in stored.table.columns)

    def compared(value: str) -> str:
        value = value.rstrip(" ") if padded or not traits.exact_text else value
        return value.casefold() if traits.usually_ignores_case else value

    return compared(text) in map(compared, values)


def _text_filters(lineage: Lineage) -> Iterator[tuple[_Stored, exp.Expr, str, bool]]:
    """Each text that a stored column is tested for, its node, and whether it is a LIKE pattern."""
    for test in lineage.trees[0].find_all(exp.EQ, exp.NEQ, exp.In, exp.Like):
        others = test.expressions if isinstance(test, exp.In) else [test.expression]
        for tested, other in [*((test.this, o) for o in others), *((o, test.this) for o in others)]:
            folds = isinstance(tested, exp.Lower | exp.Upper)
            stored = _stored(tested.this if folds else tested, lineage)
            node = other.this if isinstance(other, exp.Column) else other
            if stored and (text := _text_of(other, lineage)) and "start" in node.meta:
                stored = stored._replace(function=tested.key.upper() if folds else "")
                yield stored, node, text, isinstance(test, exp.Like)


def _recased(pattern: str, values: list[str]) -> list[str]:
    """The pattern with the letter case that its text has in each value that holds it."""
    text = pattern.strip("%")
    found = (re.search(re.escape(text), value, re.IGNORECASE) for value in values)
    return [pattern.replace(text, each[0]) for each in found if each and each[0] != text]


def _text_of(node: exp.Expr, lineage: Lineage) -> str | None:
    is_text = lineage.is_string(node) if isinstance(node, exp.Column) else node.is_string
    return node.name if is_text else None


def _is_near(text: str, value: str) -> bool:
    """The same but for case, spacing or a typo. Another number is another value."""
    ours, theirs = (re.sub(r"[\W_]", "", each.casefold()) for each in (text, value))
    if re.findall(r"\d+", text) != re.findall(r"\d+", value) or not ours:
        return False
    # A start such as "un" or "in" makes another word.
    if len(ours) > LONGEST_VALUE or abs(len(ours) - len(theirs)) > 1 + (ours[0] == theirs[:1]):
        return ours == theirs
    swapped = sorted(ours) == sorted(theirs) and sum(map(str.__ne__, ours, theirs)) == 2
    return ours == theirs or (len(ours) > 3 and (swapped or _likeness(ours, theirs) >= LIKENESS))


def _likeness(text: str, value: str) -> float:
    return SequenceMatcher(None, text.casefold(), value.casefold()).ratio()


def numbers_as_text(
    session: Session, queries: list[Choices], output: list[Choices]
) -> Iterator[Slip]:
    """A text column of numbers that is sorted, compared, or given to MIN or MAX.

    With no rows, it is taken to hold numbers if the output reads it as a number.
    """
    lineage = queries[0].lineage
    keys = [query.key(term.this) for query in queries for term in query.order]
    sorting = (exp.Ordered, exp.Min, exp.Max, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
    uses: dict[_Stored, list[exp.Column]] = {}
    for column in lineage.trees[0].find_all(exp.Column):
        sorted_by = isinstance(column.parent, sorting) or any(key is column for key in keys)
        stored = _stored(column, lineage) if sorted_by else None
        if stored and any(
            c.name == stored.column and c.kind is Kind.TEXT for c in stored.table.columns
        ):
            uses.setdefault(stored, []).append(column)
    for stored, columns in islice(uses.items(), MOST_COLUMNS):
        has_rows = session.database.has_rows
        if clause := _missorted(session, stored) if has_rows else _read_as_number(stored, output):
            changes = [
                (_sorting_node(column, queries), partial(_cast, _unaliased(column, queries)))
                for column in columns
            ]
            yield Slip(clause, queries[0].rewritten(changes))


def _missorted(session: Session, stored: _Stored) -> str:
    values = _values(session, stored)
    numbers = sorted(v for v in values if _is_plain_number(v))
    wrong = [(a, b) for a, b in pairwise(numbers) if float(a) > float(b)]
    if not wrong or len(numbers) < NUMERIC_SHARE * len(values):
        return ""
    first, second = map(mentioned, wrong[0])
    return f"sorts the numbers of {stored.column} as text, so {first} comes before {second}"


def _read_as_number(stored: _Stored, output: list[Choices]) -> str:
    for lineage in (query.lineage for query in output[:1]):
        readings = (node for node in lineage.nodes if _makes_a_number(node))
        columns = (column for node in readings for column in node.find_all(exp.Column))
        if any(_stored(column, lineage) == stored for column in columns):
            return f"sorts {stored.column} as text, where the output reads it as a number"
    return ""


def _makes_a_number(node: exp.Expr) -> bool:
    if isinstance(node, exp.Cast):
        return node.to.is_type(*exp.DataType.NUMERIC_TYPES)
    return isinstance(node, exp.ToNumber | exp.ToDouble | exp.Add | exp.Sub | exp.Mul | exp.Div)


def _is_plain_number(text: str) -> bool:
    return bool(re.fullmatch(r"\s*-?(\d+\.?\d*|\.\d+)\s*", text, re.ASCII))


def _sorting_node(column: exp.Expr, queries: list[Choices]) -> exp.Expr:
    """The column, or the position in an ORDER BY that stands for it."""
    terms = (t.this for query in queries for t in query.order if query.key(t.this) is column)
    return next(terms, column)


def _unaliased(column: exp.Column, queries: list[Choices]) -> exp.Expr:
    """Not every engine lets an expression in ORDER BY use a projection's alias."""
    return next(filter(None, (query.aliased(column) for query in queries)), column)


def _cast(column: exp.Expr, node: exp.Expr) -> None:
    # A bound that is written as text has to become a number too.
    for bound in list(node.parent.iter_expressions()) if node.parent else ():
        if bound.is_string and _is_plain_number(bound.name):
            bound.replace(exp.Literal.number(bound.name.strip()))
    node.replace(exp.cast(column, "double"))


def _stored(node: exp.Expr, lineage: Lineage) -> _Stored | None:
    cell = cell_of(node, lineage)
    return _Stored(lineage.mentions[cell.mention].table, cell.place[1]) if cell else None


def _source_sql(stored: _Stored, dialect: str) -> tuple[str, str]:
    value = f"{stored.function}({quoted(stored.column, dialect)})"
    return f"FROM {table_sql(stored.table, dialect)}", value


def _values(session: Session, stored: _Stored, among: list[str] | None = None) -> list[str]:
    """Some of a column's different texts, or those that are among these."""
    source, name = _source_sql(stored, session.dialect)
    literals = (exp.Literal.string(text).sql(session.dialect) for text in among or ())
    test = f"IN ({', '.join(literals)})" if among else "IS NOT NULL"
    sql = f"SELECT DISTINCT {name} {source} WHERE {name} {test} LIMIT {MOST_VALUES}"
    found = session.attempt(sql)
    return [row[0] for row in found.rows if isinstance(row[0], str)] if found else []
